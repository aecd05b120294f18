#if __CUDACC_VER_MAJOR__ > 12
#include "new.h"
#endif
