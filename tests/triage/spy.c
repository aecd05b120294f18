/* Stands in for nvJitLink and the driver, to tell what conditions an exported program sets. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : "unset"; }

int cuInit(unsigned flags) { return getenv("SPY_NO_GPU") ? 100 : 0; }

int nvJitLinkCreate(void **handle, unsigned count, const char **options) {
    if (getenv("SPY_HANGS")) pause();
    dprintf(2, "%d|%s|%s|%s|%s\n", getpid(), variable("CUDA_CACHE_PATH"),
            variable("CUDA_CACHE_DISABLE"), variable("MALLOC_PERTURB_"),
            variable("CUDA_VISIBLE_DEVICES"));
    return 1;
}
