/* The functions of libm whose results are exact, as the intrinsics that the pass
 * follows. Arguments that set errno go to the library. */
#include "model.h"

#include "cxx/helpers.h"

/* Compares two floats and their signs, without making a branch for the solver. */
#define IS_SAME(a, b)                                                                              \
  lurcher_forgotten(((a) == (b)) & (!__builtin_signbit(a) == !__builtin_signbit(b)))

/* Clang 16 has no elementwise form of these. */
#define TYPED(name, x)                                                                             \
  _Generic(x,                                                                                      \
      float: __builtin_##name##f(x),                                                               \
      double: __builtin_##name(x),                                                                 \
      long double: __builtin_##name##l(x))
#define ROUND(x) TYPED(round, x)
#define RINT(x) TYPED(rint, x)
#define NEARBYINT(x) TYPED(nearbyint, x)

#define UNARY(name, operation)                                                                     \
  double MODEL(name)(double x) { return operation(x); }                                            \
  long double MODEL(name##l)(long double x) { return operation(x); }                               \
  float MODEL(name##f)(float x) { return operation(x); }

UNARY(fabs, __builtin_elementwise_abs)
UNARY(floor, __builtin_elementwise_floor)
UNARY(ceil, __builtin_elementwise_ceil)
UNARY(trunc, __builtin_elementwise_trunc)
UNARY(round, ROUND)
UNARY(rint, RINT)
UNARY(nearbyint, NEARBYINT)

#define BINARY(name, operation)                                                                    \
  double MODEL(name)(double x, double y) { return operation(x, y); }                               \
  long double MODEL(name##l)(long double x, long double y) { return operation(x, y); }             \
  float MODEL(name##f)(float x, float y) { return operation(x, y); }

BINARY(copysign, __builtin_elementwise_copysign)
BINARY(fmin, __builtin_elementwise_min)
BINARY(fmax, __builtin_elementwise_max)

#define TO_INTEGER(name, type, real_type, operation)                                               \
  type REAL(name)(real_type);                                                                      \
  type MODEL(name)(real_type x) {                                                                  \
    return __builtin_elementwise_abs(x) < (sizeof(type) == 8 ? 0x1p62f : 0x1p30f)                  \
               ? (type)operation(x)                                                                \
               : REAL(name)(x);                                                                    \
  }

TO_INTEGER(lround, long, double, ROUND)
TO_INTEGER(lroundf, long, float, ROUND)
TO_INTEGER(llround, long long, double, ROUND)
TO_INTEGER(lroundl, long, long double, ROUND)
TO_INTEGER(llroundl, long long, long double, ROUND)
TO_INTEGER(lrint, long, double, RINT)
TO_INTEGER(lrintf, long, float, RINT)
TO_INTEGER(llrint, long long, double, RINT)
TO_INTEGER(lrintl, long, long double, RINT)
TO_INTEGER(llrintl, long long, long double, RINT)

/* Each of these is defined for all three types. */
#define EACH_TYPE(DEFINE, name)                                                                    \
  DEFINE(name##f, float) DEFINE(name, double) DEFINE(name##l, long double)

#define SQRT(name, type)                                                                           \
  type REAL(name)(type);                                                                           \
  type MODEL(name)(type x) { return x < 0 ? REAL(name)(x) : TYPED(sqrt, x); }
EACH_TYPE(SQRT, sqrt)

/* Only while the product is exact, which the library's own result tells. */
#define FMOD(name, type)                                                                           \
  type REAL(name)(type, type);                                                                     \
  type MODEL(name)(type x, type y) {                                                               \
    type real = REAL(name)(x, y), rest = x - __builtin_elementwise_trunc(x / y) * y;               \
    return IS_SAME(rest, real) ? rest : real;                                                      \
  }
EACH_TYPE(FMOD, fmod)

/* A square is rounded once, as pow's result is. */
#define POW(name, type)                                                                            \
  type REAL(name)(type, type);                                                                     \
  type MODEL(name)(type x, type y) {                                                               \
    type real = REAL(name)(x, y);                                                                  \
    return IS_SAME(y, (type)2) && IS_SAME(x * x, real) ? x * x : real;                             \
  }
EACH_TYPE(POW, pow)

#define MODF(name, type)                                                                           \
  type REAL(name)(type, type *);                                                                   \
  type MODEL(name)(type x, type * whole) {                                                         \
    if (!(__builtin_elementwise_abs(x) < 0x1p62f))                                                 \
      return REAL(name)(x, whole);                                                                 \
    *whole = __builtin_elementwise_trunc(x);                                                       \
    return __builtin_elementwise_copysign(x - *whole, x);                                          \
  }
EACH_TYPE(MODF, modf)

#define LDEXP(name, type)                                                                          \
  type REAL(name)(type, int);                                                                      \
  type MODEL(name)(type x, int exponent) {                                                         \
    type size = __builtin_elementwise_abs(x);                                                      \
    if (!(size > 0x1p-500 && size < 0x1p500) || exponent < -500 || exponent > 500)                 \
      return REAL(name)(x, exponent);                                                              \
    return x * __builtin_bit_cast(double, (unsigned long long)(exponent + 1023) << 52);            \
  }
LDEXP(ldexp, double)
LDEXP(ldexpl, long double)
