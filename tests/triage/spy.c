/* Stands in for nvJitLink and the driver, to tell what conditions an exported program sets. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : "unset"; }

/* Whether a small block is overwritten when it is freed. */
static const char *heap(void) {
    volatile char *volatile block = calloc(1, 64);
    free((void *)block);
    return block[32] ? "poisoned" : "plain";
}

int cuInit(unsigned flags) { return getenv("SPY_NO_GPU") ? 100 : 0; }

int nvJitLinkCreate(void **handle, unsigned count, const char **options) {
    if (getenv("SPY_HANGS")) pause();
    dprintf(2, "%d|%s|%s|%s|%s\n", getpid(), variable("CUDA_CACHE_PATH"),
            variable("CUDA_CACHE_DISABLE"), heap(), variable("CUDA_VISIBLE_DEVICES"));
    return 1;
}

/* A launch "computes" the float in SPY_COMPUTES, and fails where that is empty. */
static int succeed(void) { return 0; }
#define SUCCEEDS(name) int name(void) __attribute__((alias("succeed")));
SUCCEEDS(cuDeviceGet) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleGetFunction) SUCCEEDS(cuMemAlloc_v2)
SUCCEEDS(cuMemcpyHtoD_v2) SUCCEEDS(cuLaunchKernel)

int cuCtxSynchronize(void) { return !*variable("SPY_COMPUTES"); }

int cuMemcpyDtoH_v2(float *out) {
    *out = atof(variable("SPY_COMPUTES"));
    return 0;
}

int cuGetErrorName(int code, const char **name) {
    *name = "CUDA_ERROR_SPY";
    return 0;
}
