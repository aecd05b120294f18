// CUDA on the host, so that g++ and its sanitizers can run generated programs. Written from the
// descriptions in the CUDA Math API and the PTX ISA, and sharing nothing with the oracle.
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define __device__
#define __global__
#define __constant__
#define __managed__
#define __shared__
#define __noinline__
#define __CUDACC_VER_MAJOR__ 99

typedef unsigned u32;
typedef unsigned short u16;
typedef unsigned char u8;
typedef signed char s8;
typedef long long s64;
typedef unsigned long long u64;

struct Index { u32 x, z; };
inline thread_local Index threadIdx;
inline Index blockDim, blockIdx;
inline pthread_barrier_t barrier;
inline u64 posted[64];

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
inline s64 within(s64 a, s64 low, s64 high) { return max(low, min(a, high)); }

inline float __uint_as_float(u32 a) { return __builtin_bit_cast(float, a); }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }

template <class T> T reversed(T a) { T r = 0; for (u32 i = 0; i < 8 * sizeof a; i++) r = r << 1 | (a >> i & 1); return r; }
inline int __popc(u32 a) { return __builtin_popcount(a); }
inline int __popcll(u64 a) { return __builtin_popcountll(a); }
inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(s64 a) { return a ? __builtin_clzll(a) : 64; }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(s64 a) { return __builtin_ffsll(a); }
inline u32 __brev(u32 a) { return reversed(a); }
inline u64 __brevll(u64 a) { return reversed(a); }
inline u32 prmt_b32(u32 a, u32 b, u32 s) {
  u32 r = 0;
  for (int i = 0; i < 4; i++, s >>= 4) {
    u32 byte = (s & 4 ? b : a) >> 8 * (s & 3) & 255;
    r |= (s & 8 ? (byte & 128 ? 255u : 0u) : byte) << 8 * i;
  }
  return r;
}
inline u32 __byte_perm(u32 a, u32 b, u32 s) { return prmt_b32(a, b, s & ~0x8888u); }
inline u32 __funnelshift_lc(u32 lo, u32 hi, u32 n) { return n >= 32 ? lo : n ? hi << n | lo >> (32 - n) : hi; }
inline u32 __funnelshift_rc(u32 lo, u32 hi, u32 n) { return n >= 32 ? hi : n ? lo >> n | hi << (32 - n) : lo; }
inline u32 __funnelshift_l(u32 lo, u32 hi, u32 n) { return __funnelshift_lc(lo, hi, n % 32); }
inline u32 __funnelshift_r(u32 lo, u32 hi, u32 n) { return __funnelshift_rc(lo, hi, n % 32); }

inline int __mulhi(int a, int b) { return (s64)a * b >> 32; }
inline u32 __umulhi(u32 a, u32 b) { return (u64)a * b >> 32; }
inline s64 __mul64hi(s64 a, s64 b) { return (__int128)a * b >> 64; }
inline u64 __umul64hi(u64 a, u64 b) { return (unsigned __int128)a * b >> 64; }
inline int __mul24(int a, int b) { struct { int a : 24, b : 24; } s = {a, b}; return (s64)s.a * s.b; }
inline u32 __umul24(u32 a, u32 b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __hadd(int a, int b) { return ((s64)a + b) >> 1; }
inline int __rhadd(int a, int b) { return ((s64)a + b + 1) >> 1; }
inline u32 __uhadd(u32 a, u32 b) { return ((u64)a + b) / 2; }
inline u32 __urhadd(u32 a, u32 b) { return ((u64)a + b + 1) / 2; }
inline u32 __sad(int a, int b, u32 c) { return llabs((s64)a - b) + c; }
inline u32 __usad(u32 a, u32 b, u32 c) { return llabs((s64)a - b) + c; }

// `value` is what one lane of type T gets from the lanes a, b and c.
#define LANES(name, T, value)                                                                      \
  inline u32 name(u32 x, u32 y = 0, u32 z = 0) {                                                   \
    const int bits = 8 * sizeof(T);                                                                \
    const s64 low = (T)-1 < 0 ? -(1ll << (bits - 1)) : 0, high = low + (1ll << bits) - 1;          \
    u32 r = 0;                                                                                     \
    for (int at = 0; at < 32; at += bits) {                                                        \
      s64 a = (T)(x >> at), b = (T)(y >> at), c = (T)(z >> at);                                    \
      r |= ((u64)(value) & (high - low)) << at;                                                    \
    }                                                                                              \
    return r;                                                                                      \
  }
#define SIGNED(name, value) LANES(__v##name##2, short, value) LANES(__v##name##4, s8, value)
#define UNSIGNED(name, value) LANES(__v##name##2, u16, value) LANES(__v##name##4, u8, value)
#define BOTH(name, value) SIGNED(name##s, value) UNSIGNED(name##u, value)
#define ORDER(name, test) BOTH(set##name, test) BOTH(cmp##name, test ? -1 : 0)
SIGNED(neg, -a) SIGNED(negss, min(-a, high)) SIGNED(abs, llabs(a)) SIGNED(absss, min(llabs(a), high))
UNSIGNED(add, a + b) UNSIGNED(sub, a - b) UNSIGNED(avgu, (a + b + 1) / 2) UNSIGNED(haddu, (a + b) / 2)
SIGNED(addss, within(a + b, low, high)) SIGNED(subss, within(a - b, low, high))
UNSIGNED(addus, within(a + b, low, high)) UNSIGNED(subus, within(a - b, low, high))
BOTH(absdiff, llabs(a - b)) BOTH(min, min(a, b)) BOTH(max, max(a, b))
UNSIGNED(seteq, a == b) UNSIGNED(setne, a != b) UNSIGNED(cmpeq, -(a == b)) UNSIGNED(cmpne, -(a != b))
ORDER(lt, a < b) ORDER(le, a <= b) ORDER(gt, a > b) ORDER(ge, a >= b)

#define TYPED(name, R, T, value) LANES(name##_lanes, T, value) inline R name(R a, R b, R c = 0) { return name##_lanes(a, b, c); }
#define DPX(m, s, R, T) TYPED(__vi##m##3_##s, R, T, m(m(a, b), c)) TYPED(__viadd##m##_##s, R, T, m((s64)(T)(a + b), c))
#define RELU(m, s, R, T)                                                                           \
  DPX(m, s, R, T) TYPED(__vi##m##_##s##_relu, R, T, max(m(a, b), 0ll))                             \
  TYPED(__vi##m##3_##s##_relu, R, T, max(m(m(a, b), c), 0ll))                                      \
  TYPED(__viadd##m##_##s##_relu, R, T, max(m((s64)(T)(a + b), c), 0ll))
#define ALL_DPX(m) RELU(m, s32, int, int) RELU(m, s16x2, u32, short) DPX(m, u32, u32, u32) DPX(m, u16x2, u32, u16)
ALL_DPX(min) ALL_DPX(max)

#define INSTRUCTIONS(s, T, H, B, W)                                                                \
  inline T bfe_##s##32(T a, u32 at, u32 n) {                                                       \
    at %= 32, n %= 32;                                                                             \
    u32 fill = (T)-1 < 0 && n ? a >> min(at + n - 1, 31u) & 1 : 0, r = 0;                          \
    for (u32 i = 0; i < 32; i++) r |= (i < n && at + i < 32 ? a >> (at + i) & 1 : fill) << i;      \
    return r;                                                                                      \
  }                                                                                                \
  inline T szext_clamp_##s##32(T a, u32 n) { return n >= 32 ? a : bfe_##s##32(a, 0, n); }          \
  inline u32 bfind_##s##32(T a) { return 31 - __clz(a < 0 ? ~a : a); }                             \
  inline T shr_##s##32(T a, u32 n) { return (W)a >> min(n, 63u); }                                 \
  inline H shr_##s##16(H a, u32 n) { return (W)a >> min(n, 63u); }                                 \
  inline T mad_hi_##s##32(T a, T b, T c) { return (u32)((W)a * b >> 32) + c; }                     \
  inline W mad_wide_##s##32(T a, T b, W c) { return (u64)((W)a * b) + c; }                         \
  inline T mul_wide_##s##16(H a, H b) { return (T)a * b; }                                         \
  inline H mul_hi_##s##16(H a, H b) { return (T)a * b >> 16; }                                     \
  inline H min_##s##16(H a, H b) { return min(a, b); }                                             \
  inline H max_##s##16(H a, H b) { return max(a, b); }                                             \
  inline H sad_##s##16(H a, H b, H c) { return c + (a < b ? b - a : a - b); }                      \
  inline T dp4a_##s##32_##s##32(T a, T b, T c) {                                                   \
    for (int at = 0; at < 32; at += 8) c = (u32)c + (B)(a >> at) * (B)(b >> at);                   \
    return c;                                                                                      \
  }                                                                                                \
  inline T dp2a_lo_##s##32_##s##32(T a, T b, T c) { return (u32)c + (H)a * (B)b + (H)(a >> 16) * (B)(b >> 8); } \
  inline H mul_lo_##s##16(H a, H b) { return (T)a * b; }                                           \
  inline H sub_##s##16(H a, H b) { return a - b; }                                                 \
  inline W shr_##s##64(W a, u32 n) { return (__int128)a >> min(n, 127u); }                         \
  inline T vmin_##s##32_##s##32_##s##32_add(T a, T b, T c) { return (u32)min(a, b) + c; }          \
  inline u32 set_lt_u32_##s##32(T a, T b) { return a < b ? ~0u : 0; }
INSTRUCTIONS(s, int, short, s8, s64)
INSTRUCTIONS(u, u32, u16, u8, u64)
inline short cvt_sat_s16_s32(int a) { return within(a, -32768, 32767); }
inline u16 cvt_sat_u16_s32(int a) { return within(a, 0, 65535); }
inline u32 shl_b32(u32 a, u32 n) { return n < 32 ? a << n : 0; }
inline int cvt_sat_s32_s64(s64 a) { return within(a, -2147483648ll, 2147483647); }
inline u32 cvt_sat_u32_s64(s64 a) { return within(a, 0, 4294967295); }
inline u16 shl_b16(u16 a, u32 n) { return shl_b32(a, n); }
inline short abs_s16(short a) { return abs(a); }
inline short neg_s16(short a) { return -a; }
inline u32 bfi_b32(u32 a, u32 b, u32 at, u32 n) {
  for (u32 i = 0, to = at % 32; i < n % 32 && to < 32; i++, to++) b = (b & ~(1u << to)) | (a >> i & 1) << to;
  return b;
}
inline u32 bmsk_wrap_b32(u32 at, u32 n) { return bfi_b32(~0u, 0, at, n); }
inline u32 cnot_b32(u32 a) { return a == 0; }
inline int slct_s32_s32(int a, int b, int c) { return c < 0 ? b : a; }
inline int add_sat_s32(int a, int b) { return within((s64)a + b, -2147483648ll, 2147483647); }
inline int sub_sat_s32(int a, int b) { return within((s64)a - b, -2147483648ll, 2147483647); }
inline u32 addc_u32(u32 a, u32 b, u32 c, u32 d) { return (((u64)c << 32 | a) + ((u64)d << 32 | b)) >> 32; }
inline u32 subc_u32(u32 a, u32 b, u32 c, u32 d) { return (((u64)c << 32 | a) - ((u64)d << 32 | b)) >> 32; }
inline u32 looked_up(u32 table, u32 a, u32 b, u32 c) {
  u32 r = 0;
  for (int i = 0; i < 32; i++) r |= (table >> ((a >> i & 1) * 4 + (b >> i & 1) * 2 + (c >> i & 1)) & 1) << i;
  return r;
}
inline u32 lop3_e8(u32 a, u32 b, u32 c) { return looked_up(0xe8, a, b, c); }
inline u32 lop3_1b(u32 a, u32 b, u32 c) { return looked_up(0x1b, a, b, c); }
inline u32 lop3_2d(u32 a, u32 b, u32 c) { return looked_up(0x2d, a, b, c); }
inline u32 lop3_d0(u32 a, u32 b, u32 c) { return looked_up(0xd0, a, b, c); }

#define MODE(name, from) inline u32 prmt_b32_##name(u32 a, u32 b, u32 c) { u32 s = 0; c &= 3; for (u32 i = 0; i < 4; i++) s |= ((from) & 7) << 4 * i; return prmt_b32(a, b, s); }
MODE(f4e, c + i) MODE(b4e, c - i) MODE(rc8, c) MODE(rc16, c % 2 * 2 + i % 2)
inline u32 bfind_shiftamt_u32(u32 a) { return a ? __clz(a) : ~0u; }
inline u32 bfind_s64(s64 a) { return 63 - __clzll(a < 0 ? ~a : a); }
inline u64 shl_b64(u64 a, u32 n) { return n < 64 ? a << n : 0; }
inline u32 bmsk_clamp_b32(u32 at, u32 n) { return shl_b32(~shl_b32(~0u, n), at); }
inline u32 szext_wrap_u32(u32 a, u32 n) { return bfe_u32(a, 0, n); }
inline int szext_wrap_s32(int a, u32 n) { return bfe_s32(a, 0, n); }
inline u64 bfi_b64(u64 a, u64 b, u32 at, u32 n) {
  for (u32 i = 0, to = at % 64; i < n % 64 && to < 64; i++, to++) b = (b & ~(1ull << to)) | (a >> i & 1) << to;
  return b;
}
inline u64 bfe_u64(u64 a, u32 at, u32 n) { return bfi_b64(a >> at % 64, 0, 0, n); }
inline s64 bfe_s64(s64 a, u32 at, u32 n) { return bfi_b64(a >> at % 64, n % 64 ? -(a >> min(at % 64 + n % 64 - 1, 63u) & 1) : 0, 0, n); }
inline s64 abs_s64(s64 a) { return a < 0 ? -(u64)a : a; }
inline u32 cvt_sat_u32_s32(int a) { return max(a, 0); }
inline int cvt_sat_s32_u32(u32 a) { return min(a, 2147483647u); }
inline int cvt_sat_s8_s32(int a) { return within(a, -128, 127); }
inline u32 cvt_sat_u8_s32(int a) { return within(a, 0, 255); }
inline u32 cvt_pack_sat_s8_s32_b32(int a, int b, u32 c) { return (c << 8 | (u8)cvt_sat_s8_s32(a)) << 8 | (u8)cvt_sat_s8_s32(b); }
inline u32 cvt_pack_sat_u8_s32_b32(int a, int b, u32 c) { return (c << 8 | cvt_sat_u8_s32(a)) << 8 | cvt_sat_u8_s32(b); }
inline short add_s16(short a, short b) { return a + b; }
inline short mad_lo_s16(short a, short b, short c) { return a * b + c; }
inline u16 and_b16(u16 a, u16 b) { return a & b; }
inline u16 or_b16(u16 a, u16 b) { return a | b; }
inline u16 xor_b16(u16 a, u16 b) { return a ^ b; }
inline u16 not_b16(u16 a) { return ~a; }
inline u32 join16(u16 a, u16 b) { return b * 65536u + a; }
#define MORE(s, T, H, B, OTHER, other, W, low, high)                                               \
  inline T mad_wide_##s##16(H a, H b, T c) { return (s64)a * b + c; }                              \
  inline H pick_##s##16(H a, H b, H c, H d) { return a < b ? c : d; }                              \
  inline T mad_lo_##s##32(T a, T b, T c) { return (u32)a * b + c; }                                \
  inline W mul_wide_##s##32(T a, T b) { return (W)a * b; }                                         \
  inline W mad_hi_##s##64(W a, W b, W c) { return ((T)-1 < 0 ? __mul64hi(a, b) : __umul64hi(a, b)) + (u64)c; } \
  inline T mul24_hi_##s##32(T a, T b) { return (s64)bfe_##s##32(a, 0, 24) * bfe_##s##32(b, 0, 24) >> 16; } \
  inline T mad24_lo_##s##32(T a, T b, T c) { return (s64)bfe_##s##32(a, 0, 24) * bfe_##s##32(b, 0, 24) + c; } \
  inline int dp4a_##s##32_##other##32(u32 a, u32 b, int c) {                                       \
    for (int at = 0; at < 32; at += 8) c = (u32)c + (B)(a >> at) * (OTHER)(b >> at);               \
    return c;                                                                                      \
  }                                                                                                \
  inline T dp2a_hi_##s##32_##s##32(T a, T b, T c) { return dp2a_lo_##s##32_##s##32(a, b >> 16, c); } \
  inline T vadd_##s##32_##s##32_##s##32_sat(T a, T b) { return within((s64)a + b, low, high); }    \
  inline T vsub_##s##32_##s##32_##s##32_sat(T a, T b) { return within((s64)a - b, low, high); }    \
  inline T vabsdiff_##s##32_##s##32_##s##32_add(T a, T b, T c) { return llabs((s64)a - b) + c; }   \
  inline T vmax_##s##32_##s##32_##s##32_min(T a, T b, T c) { return min(max(a, b), c); }
MORE(s, int, short, s8, u8, u, s64, -2147483648ll, 2147483647)
MORE(u, u32, u16, u8, s8, s, u64, 0, 4294967295)
#define IN_LANES(n, s, T)                                                                          \
  LANES(vsub##n##_##s##32, T, a - b) LANES(vadd##n##_##s##32, T, within(a + b, low, high))         \
  LANES(vmin##n##_##s##32, T, min(a, b)) LANES(vset##n##_##s##32, T, a > b)
#define VIDEO(s, T, H, B)                                                                          \
  inline u32 vset_##s##32_##s##32_le_add(T a, T b, u32 c) { return c + (a <= b); }                 \
  inline T vshr_##s##32_##s##32_u32_clamp(T a, u32 n) { return shr_##s##32(a, n); }                \
  inline T vsub_parts_##s##32(T a, T b) { return (B)(a >> 16) - (H)(b >> 16); }                    \
  inline T vmad_parts_##s##32(T a, T b, T c) { return ((s64)(H)a * (B)(b >> 8) + c) >> 7; }        \
  IN_LANES(2, s, H) IN_LANES(4, s, B)                                                              \
  LANES(vabsdiff2_sat_##s##32, H, min(llabs(a - b), high)) LANES(vabsdiff4_sat_##s##32, B, min(llabs(a - b), high))
VIDEO(s, int, short, s8) VIDEO(u, u32, u16, u8)
inline int set_eq_s32_u16(u16 a, u16 b) { return a == b ? -1 : 0; }
inline u32 set_ge_u32_s64(s64 a, s64 b) { return a < b ? 0 : ~0u; }
inline u16 cnot_b16(u16 a) { return !a; }
inline u64 slct_u64_s32(u64 a, u64 b, int c) { return c < 0 ? b : a; }
inline u64 sad_u64(u64 a, u64 b, u64 c) { return c + (max(a, b) - min(a, b)); }
inline int mad_hi_sat_s32(int a, int b, int c) { return add_sat_s32(__mulhi(a, b), c); }
inline int pick_by_two(int a, int b, u32 c) { return !(a > b) ^ !c ? a : b; }
inline u32 madc_hi(u32 a, u32 b, u32 c, u32 d) { return addc_u32(a * b, c, __umulhi(a, b), d); }
inline u32 add_carry_out(u32 a, u32 b, u32 c, u32 d) { u64 x = (u64)c << 32 | a; return x + ((u64)d << 32 | b) < x; }
inline u32 sub_borrow_out(u32 a, u32 b, u32 c, u32 d) { return -(((u64)c << 32 | a) < ((u64)d << 32 | b)); }
inline u32 mad_hi_carry_out(u32 a, u32 b, u32 c, u32 d) { u32 sum = __mulhi(a, b) + c; return sum + d + (sum < c); }
inline u64 subc_u64(u64 a, u64 b, u64 c, u64 d) { return (((unsigned __int128)c << 64 | a) - ((unsigned __int128)d << 64 | b)) >> 64; }
inline u64 addc_u64(u64 a, u64 b, u64 c, u64 d) { return c + d + (a + b < a); }
LANES(add_u16x2, u16, a + b) LANES(min_s16x2, short, min(a, b)) LANES(max_u16x2, u16, max(a, b))
LANES(max_relu_s16x2, short, max(max(a, b), 0ll)) LANES(min_relu_s32, int, max(min(a, b), 0ll))

// To the nearest number with so many digits, whose exponent is between these two.
inline float rounded(double a, int digits, int least, int limit) {
  int exponent;
  frexp(a, &exponent);
  int unit = max(exponent - digits, least);
  a = isfinite(a) ? ldexp(rint(ldexp(a, -unit)), unit) : a;
  return fabs(a) >= ldexp(1, limit) ? a * INFINITY : a;
}
// `a + b`, moved off a tie towards what rounding to a double lost.
inline double sticky_sum(double a, double b) {
  double sum = a + b, part = sum - a, lost = (a - (sum - part)) + (b - part);
  return isfinite(sum) && lost ? nextafter(sum, lost * INFINITY) : sum;
}
#define HALF(t, ...)                                                                               \
  inline float round_##t(double a) { return rounded(a, __VA_ARGS__); }                             \
  inline float neg_##t(float a) { return -round_##t(a); }                                          \
  inline float abs_##t(float a) { return fabsf(round_##t(a)); }                                    \
  inline float fma_rn_##t(float a, float b, float c) { return round_##t(sticky_sum((double)round_##t(a) * round_##t(b), round_##t(c))); }
HALF(f16, 11, -24, 16) HALF(bf16, 8, -133, 128)
inline float add_rn_f16(float a, float b) { return fma_rn_f16(a, 1, b); }
inline float sub_rn_f16(float a, float b) { return fma_rn_f16(a, 1, -b); }
inline float mul_rn_f16(float a, float b) { return fma_rn_f16(a, b, 0); }
inline float add_f16x2_high(float, float b, float c) { return add_rn_f16(b, c); }
inline float sub_f16x2_low(float a, float b, float) { return sub_rn_f16(a, b); }
inline float mul_f16x2_high(float, float b, float c) { return mul_rn_f16(b, c); }
inline float cvt_sat_f32_f32(float a) { return fminf(fmaxf(a, 0), 1); }
inline float add_rn_sat_f32(float a, float b) { return cvt_sat_f32_f32(a + b); }
inline s64 whole_within(double a, s64 low, s64 high) { return isnan(a) ? 0 : fmin(fmax(a, low), high); }
inline int cvt_rzi_s32_f32(float a) { return whole_within(truncf(a), -2147483648ll, 2147483647); }
inline u32 cvt_rni_u32_f32(float a) { return whole_within(rintf(a), 0, 4294967295); }
inline int cvt_rmi_s32_f32(float a) { return cvt_rzi_s32_f32(floorf(a)); }
inline u16 cvt_rpi_u16_f32(float a) { return whole_within(ceilf(a), 0, 65535); }
inline float slct_f32_f32(float a, float b, float c) { return c >= 0 ? a : b; }
inline float set_ltu_f32_f32(float a, float b) { return isunordered(a, b) || a < b; }
inline short cvt_rni_s16_f32(float a) { return whole_within(rintf(a), -32768, 32767); }
inline float add_rn_sat_f16(float a, float b) { return cvt_sat_f32_f32(add_rn_f16(a, b)); }
inline float cvt_rmi_f16_f16(float a) { return floorf(round_f16(a)); }
inline float max_NaN_bf16(float a, float b) { return isunordered(a, b) ? NAN : fmaxf(round_bf16(a), round_bf16(b)); }
inline float flushed(float a) { return fpclassify(a) == FP_SUBNORMAL ? 0 : a; }
inline float add_rn_ftz_f32(float a, float b) { return flushed(flushed(a) + flushed(b)); }
inline float cvt_rmi_ftz_f32_f32(float a) { return floorf(flushed(a)); }
inline float set_gt_ftz_f32_f32(float a, float b) { return flushed(a) > flushed(b); }
#define ROUNDED(name, mode, T, value) inline float name(volatile T a, volatile T b = 0) { fesetround(mode); volatile float r = value; fesetround(FE_TONEAREST); return r; }
#define DIRECTED(m, mode, t, T)                                                                    \
  ROUNDED(add_##m##_f32, mode, float, a + b) ROUNDED(mul_##m##_f32, mode, float, a * b)            \
  ROUNDED(cvt_##m##_f32_f64, mode, double, a) ROUNDED(cvt_##m##_f32_##t, mode, T, a)
DIRECTED(rz, FE_TOWARDZERO, s32, int) DIRECTED(rm, FE_DOWNWARD, s64, s64) DIRECTED(rp, FE_UPWARD, u32, u32)

inline void __syncthreads() { pthread_barrier_wait(&barrier); }
// Every thread posts its value, then reads what it likes: `warp` begins at its own warp.
template <class Read> auto exchanged(u64 value, Read read) {
  posted[threadIdx.x] = value;
  __syncthreads();
  auto result = read(posted + threadIdx.x / 32 * 32, threadIdx.x % 32);
  __syncthreads();
  return result;
}
template <class Test> u32 lanes_with(u64 value, Test test) {
  return exchanged(value, [&](u64 *warp, u32) { u32 r = 0; for (u32 i = 0; i < 32; i++) r |= (u32)test(warp[i]) << i; return r; });
}
#define SHUFFLE(name, from)                                                                        \
  template <class T> T name(u32, T v, u32 n) {                                                     \
    return exchanged(v, [&](u64 *warp, u32 lane) { return (T)warp[(from) < 32 ? (from) : lane]; }); \
  }
SHUFFLE(__shfl_sync, n) SHUFFLE(__shfl_xor_sync, lane ^ n) SHUFFLE(__shfl_up_sync, lane - n) SHUFFLE(__shfl_down_sync, lane + n)
inline u32 __ballot_sync(u32, int p) { return lanes_with(p, [](u64 x) { return x != 0; }); }
inline int __any_sync(u32 m, int p) { return __ballot_sync(m, p) != 0; }
inline int __all_sync(u32 m, int p) { return __ballot_sync(m, p) == ~0u; }
inline u32 __match_any_sync(u32, u32 v) { return lanes_with(v, [&](u64 x) { return x == v; }); }
inline int __syncthreads_count(int p) {
  return exchanged(p, [](u64 *, u32) { int n = 0; for (u32 i = 0; i < blockDim.x; i++) n += posted[i] != 0; return n; });
}
#define ATOMIC(name, value)                                                                        \
  template <class T> void name(T *at, T b) {                                                       \
    T a = __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                   \
    while (!__atomic_compare_exchange_n(at, &a, (T)(value), 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
  }
ATOMIC(atomicAdd, (u64)a + b) ATOMIC(atomicXor, a ^ b) ATOMIC(atomicAnd, a & b) ATOMIC(atomicOr, a | b) ATOMIC(atomicMin, min(a, b)) ATOMIC(atomicMax, max(a, b))

// Runs `kernel` in one block.
inline void launch(u32 block, u32 threads, void (*kernel)()) {
  static void (*running)() = kernel;
  pthread_t started[64];
  blockIdx.x = block, blockDim.x = threads;
  pthread_barrier_init(&barrier, 0, threads);
  for (size_t i = 0; i < threads; i++)
    pthread_create(&started[i], 0, [](void *i) { threadIdx.x = (size_t)i; running(); return i; }, (void *)i);
  for (u32 i = 0; i < threads; i++) pthread_join(started[i], 0);
}
