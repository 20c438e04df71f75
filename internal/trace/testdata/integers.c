#include "observe.h"

#define OPERATORS(a, b, bits)                                                                      \
  OBSERVE(a + b), OBSERVE(a - b), OBSERVE(a * b), OBSERVE(a & b), OBSERVE(a | b), OBSERVE(a ^ b);  \
  OBSERVE(a / ((b & 0x3f) | 1)), OBSERVE(a % ((b & 0x3f) | 1)), OBSERVE(a / 10), OBSERVE(7 - a);   \
  OBSERVE(a << (b & (bits - 1))), OBSERVE(a >> (b & (bits - 1))), OBSERVE(~a);                     \
  OBSERVE(a == b), OBSERVE(a != b), OBSERVE(a < b), OBSERVE(a <= b), OBSERVE(a > b), OBSERVE(a >= b)

#define OVERFLOWS(type, a, b)                                                                      \
  {                                                                                                \
    type r;                                                                                        \
    OBSERVE(__builtin_add_overflow(a, b, &r)), OBSERVE(r);                                         \
    OBSERVE(__builtin_sub_overflow(a, b, &r)), OBSERVE(r);                                         \
    OBSERVE(__builtin_mul_overflow(a, b, &r)), OBSERVE(r);                                         \
  }

static void run(void) {
  OPERATORS(in.u8[0], in.u8[9], 8);
  OPERATORS(in.s16[1], in.s16[5], 16);
  OPERATORS(in.u32[0], in.u32[3], 32);
  OPERATORS(in.s32[1], in.s32[2], 32);
  OPERATORS(in.u64[0], in.u64[3], 64);
  OPERATORS(in.s64[1], in.s64[2], 64);
  OPERATORS(in.u128[0], in.u128[1], 128);
  OBSERVE(in.u128[0] * in.u128[1] >> 64);
  OBSERVE((__int128)in.s64[0] * in.s64[1] >> 70);
  OBSERVE((in.u128[0] + ((unsigned __int128)0xfedcba9876543210 << 60)) >> 64);
  OBSERVE((unsigned _BitInt(37))in.u64[0] * (unsigned _BitInt(37))in.u64[1]);
  OBSERVE((unsigned _BitInt(99))in.u128[0] * (unsigned _BitInt(99))in.u128[1] >> 50);

  OVERFLOWS(int8_t, in.s8[0], in.s8[1]);
  OVERFLOWS(uint32_t, in.u32[0], in.u32[1]);
  OVERFLOWS(int32_t, in.s32[0], in.s32[1]);
  OVERFLOWS(int64_t, in.s64[0], in.s64[1]);
  OVERFLOWS(int64_t, in.u64[0], in.s32[3]);

  OBSERVE(__builtin_bswap16(in.u16[3])), OBSERVE(__builtin_bswap64(in.u64[1]));
  OBSERVE(__builtin_bitreverse32(in.u32[2])), OBSERVE(__builtin_popcountll(in.u64[2]));
  OBSERVE(__builtin_clz(in.u32[1] | 1)), OBSERVE(__builtin_ctzll(in.u64[1] | 1ull << 63));
  OBSERVE(__builtin_rotateleft32(in.u32[0], in.u8[7])), OBSERVE(__builtin_rotateright64(in.u64[0], 13));
  OBSERVE(__builtin_elementwise_abs(in.s32[4] | 1));
  OBSERVE(__builtin_elementwise_min(in.s32[0], in.s32[1])), OBSERVE(__builtin_elementwise_max(in.s32[0], in.s32[1]));
  OBSERVE(__builtin_elementwise_min(in.u32[0], in.u32[1])), OBSERVE(__builtin_elementwise_max(in.u32[0], in.u32[1]));
  OBSERVE(__builtin_elementwise_add_sat(in.s32[0], in.s32[1])), OBSERVE(__builtin_elementwise_sub_sat(in.s32[0], in.s32[1]));
  OBSERVE(__builtin_elementwise_add_sat(in.u32[0], in.u32[1])), OBSERVE(__builtin_elementwise_sub_sat(in.u32[0], in.u32[1]));
}
