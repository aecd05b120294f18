// One of each kind of symbol, and kernels whose resource figures all differ.
__device__ int initialised = 9;
__device__ int zeroed[5];
__constant__ int table[3] = {1, 2, 3};
extern __shared__ int dynamic[];

template <class T> __device__ __noinline__ T uses_stack(T x) {
    volatile T slots[10];
    slots[x % 10] = x;
    return slots[3];
}

extern "C" __global__ void __launch_bounds__(128) bounded(int *io) {
    __shared__ int tile[40];
    tile[threadIdx.x] = io[1];
    __syncthreads();
    io[0] = tile[io[2]] + initialised + zeroed[io[5]] + table[io[3]] + uses_stack(io[4]) + dynamic[2];
    io[9] = 1.5 / io[8];
}

extern "C" __global__ void spilling(float *io, double unused) {
    float values[60];
#pragma unroll
    for (int i = 0; i < 60; i++) values[i] = io[i * 7];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 60; i++) io[i] = values[i] * values[59 - i] + values[i * 7 % 60];
}
