#include "old.h"
extern "C" __global__ void k() {}
