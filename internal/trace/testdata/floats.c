#include "observe.h"
#include <math.h>

static uint64_t bits(double x) {
  uint64_t pattern;
  memcpy(&pattern, &x, sizeof x);
  return pattern;
}

#define OPERATORS(a, b)                                                                            \
  OBSERVE(bits(a + b)), OBSERVE(bits(a - b)), OBSERVE(bits(a * b)), OBSERVE(bits(a / b));          \
  OBSERVE(bits(-a)), OBSERVE(bits(a * b + a)), OBSERVE((int32_t)a), OBSERVE((int64_t)(a * b));     \
  OBSERVE(a < b), OBSERVE(a <= b), OBSERVE(a > b), OBSERVE(a >= b), OBSERVE(a == b), OBSERVE(a != b)

static uint64_t long_bits(long double x) {
  uint64_t significand;
  uint16_t exponent;
  memcpy(&significand, &x, sizeof significand);
  memcpy(&exponent, (char *)&x + sizeof significand, sizeof exponent);
  return significand * 65537 + exponent;
}

NOINLINE static void run_long(long double p, long double q) {
  OPERATORS(p, q);
  OBSERVE(long_bits(p + q)), OBSERVE(long_bits(p * q)), OBSERVE(long_bits(p / q)), OBSERVE(bits((float)q));
  OBSERVE(long_bits(in.u64[1])), OBSERVE(long_bits(in.s64[2])), OBSERVE((uint64_t)(in.u64[3] * 0.75L));
  OBSERVE(long_bits(floorl(p))), OBSERVE(long_bits(ceill(p))), OBSERVE(long_bits(truncl(p)));
  OBSERVE(long_bits(rintl(p))), OBSERVE(long_bits(roundl(p))), OBSERVE(long_bits(sqrtl(fabsl(q))));
  OBSERVE(long_bits(fminl(p, q))), OBSERVE(long_bits(copysignl(p, q))), OBSERVE(llroundl(p));
  long double tiny = p * 0x1p-16400L, huge = q * 0x1p16360L;
  OBSERVE(long_bits(tiny)), OBSERVE(long_bits(huge)), OBSERVE(!!isnormal(tiny)), OBSERVE(!!isfinite(huge));
}

static void run(void) {
  float f = in.s16[0] / 8.0f, g = (in.s16[1] | 1) / 3.0f;
  double x = in.s32[1] / 1024.0, y = (in.s32[2] | 1) / 7.0;
  OPERATORS(f, g);
  OPERATORS(x, y);
  OBSERVE(bits((float)y)), OBSERVE(bits(in.u64[1])), OBSERVE(bits((float)in.u64[2])), OBSERVE(bits((float)in.s64[2]));
  OBSERVE((uint32_t)fabs(x)), OBSERVE((uint64_t)(in.u64[3] * 0.75));
  OBSERVE(bits(floor(x))), OBSERVE(bits(ceil(x))), OBSERVE(bits(trunc(x))), OBSERVE(bits(rint(f)));
  OBSERVE(bits(round(f))), OBSERVE(bits(roundf(f))), OBSERVE(bits(copysign(x, y)));
  OBSERVE(bits(sqrt(fabs(y)))), OBSERVE(bits(fmin(x, y))), OBSERVE(bits(fmax(x, y)));
  OBSERVE(lrint(x)), OBSERVE(lround(x));
  run_long(x, (in.s32[2] | 1) / 7.0L);

  /* Any pattern, NaN too. */
  float raw;
  uint32_t pattern = in.u32[7] | (uint32_t)(in.s8[0] >> 7 & 0xff) << 23;
  memcpy(&raw, &pattern, sizeof raw);
  OBSERVE(!!isnan(raw)), OBSERVE(!!isnormal(raw)), OBSERVE(!!isfinite(raw)), OBSERVE(!(raw < g));
}
