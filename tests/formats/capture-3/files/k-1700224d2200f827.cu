#define HAS(name) __has_include(name)
#if __CUDA_ARCH__ < 900 && !__has_include(<cuda_fp16.h>) && HAS(<given.h>)
extern "C" __global__ void as_captured() {}
#endif
