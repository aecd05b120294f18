#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;
constexpr int THREADS = 128, ITEMS = 4;
#define KERNEL(name, In, Out) extern "C" __global__ void __launch_bounds__(THREADS) name(const In *in, Out *out)
#define WITH(Algorithm, ...) using Block = cub::Algorithm<__VA_ARGS__>; __shared__ typename Block::TempStorage room;
#define EACH for (int i = 0, at = threadIdx.x * ITEMS; i < ITEMS; ++i, ++at)

KERNEL(block_sum, long long, long long) {
    WITH(BlockReduce, long long, THREADS)
    long long sum = Block(room).Sum(in[blockIdx.x * THREADS + threadIdx.x]);
    if (threadIdx.x == 0) out[blockIdx.x] = sum;
}
KERNEL(block_scan, int, int) {
    WITH(BlockScan, int, THREADS)
    int items[ITEMS];
    EACH items[i] = in[at];
    Block(room).InclusiveSum(items, items);
    EACH out[at] = items[i];
}
KERNEL(radix_sort, float, float) {
    WITH(BlockRadixSort, float, THREADS, ITEMS)
    float items[ITEMS];
    EACH items[i] = in[at];
    Block(room).Sort(items);
    EACH out[at] = items[i];
}
KERNEL(merge_sort, short, short) {
    WITH(BlockMergeSort, short, THREADS, ITEMS)
    short items[ITEMS];
    EACH items[i] = in[at];
    Block(room).Sort(items, [](short a, short b) { return a < b; });
    EACH out[at] = items[i];
}
KERNEL(histogram, unsigned char, unsigned) {
    WITH(BlockHistogram, unsigned char, THREADS, ITEMS, 256, cub::BLOCK_HISTO_ATOMIC)
    __shared__ unsigned counts[256];
    unsigned char items[ITEMS];
    EACH items[i] = in[at];
    Block(room).Histogram(items, counts);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += THREADS) out[bin] = counts[bin];
}
KERNEL(warp_algorithms, int, int) {
    __shared__ cub::WarpScan<int>::TempStorage scans[4];
    __shared__ cub::WarpReduce<int, 8>::TempStorage sums[16];
    cub::WarpScan<int>(scans[threadIdx.x / 32]).InclusiveSum(in[threadIdx.x], out[threadIdx.x]);
    int sum = cub::WarpReduce<int, 8>(sums[threadIdx.x / 8]).Sum(in[threadIdx.x]);
    if (threadIdx.x % 8 == 0) out[THREADS + threadIdx.x / 8] = sum;
}
KERNEL(groups, int, int) {
    __shared__ cg::block_tile_memory<THREADS> memory;
    __shared__ int staged[THREADS];
    auto block = cg::this_thread_block(memory);
    cg::memcpy_async(block, staged, in, sizeof staged);
    cg::wait(block);
    int t = threadIdx.x, x = staged[THREADS - 1 - t];
    out[t] = cg::reduce(cg::tiled_partition<64>(block), x, cg::plus<int>());
    out[THREADS + t] = cg::inclusive_scan(cg::tiled_partition<16>(block), x);
    auto alike = cg::labeled_partition(cg::tiled_partition<32>(block), x & 3);
    out[2 * THREADS + t] = cg::reduce(alike, x, cg::greater<int>());
}
template <class T> __device__ void functions(T x, T *out) {
    T values[] = {sin(x * 1000), cos(x), tan(x), exp(x), log(x), pow(x, T(2.5)), atan2(x, T(3)), sqrt(x), cbrt(x), 1 / x, tanh(x), fmod(x, T(0.75)), erf(x), tgamma(x)};
    for (T value : values) *out++ = value;
}
KERNEL(float_functions, float, float) { functions(in[threadIdx.x], out + 14 * threadIdx.x); }
KERNEL(double_functions, double, double) { functions(in[threadIdx.x], out + 14 * threadIdx.x); }
KERNEL(halves, __half, __half) {
    __half x = in[threadIdx.x], y = in[THREADS + threadIdx.x];
    __half values[] = {__hadd_rn(x, y), __hmul_rn(x, y), x / y, __hmax(x, y), hsqrt(__habs(x)), __float2half(__bfloat162float(__float2bfloat16_rz(x)))};
    for (int i = 0; i < 6; ++i) out[i * THREADS + threadIdx.x] = values[i];
}
