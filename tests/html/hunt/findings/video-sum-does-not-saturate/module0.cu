inline __device__ unsigned vadd_u32_u32_u32_sat(unsigned a, unsigned b) { unsigned r; asm("vadd.u32.u32.u32.sat %0, %1, %2;" : "=r"(r) : "r"(a), "r"(b)); return r; }
extern "C" __global__ void entry(unsigned *out_u32) {
  out_u32[threadIdx.x] = vadd_u32_u32_u32_sat(128u, 0xffffff80u);
}
