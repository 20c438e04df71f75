/* The functions of libm whose results are exact, as the intrinsics that the pass
 * follows. Arguments that set errno go to the library. */
#include "model.h"

#include "cxx/helpers.h"

/* Compares bit patterns without making a branch for the solver. */
static int is_same(double a, double b) {
  return !lurcher_forgotten(__builtin_bit_cast(size_t, a) ^ __builtin_bit_cast(size_t, b));
}

/* Clang 16 has no elementwise form of these. */
#define TYPED(name, x) _Generic(x, float: __builtin_##name##f(x), double: __builtin_##name(x))
#define ROUND(x) TYPED(round, x)
#define RINT(x) TYPED(rint, x)
#define NEARBYINT(x) TYPED(nearbyint, x)

#define UNARY(name, operation)                                                                     \
  double MODEL(name)(double x) { return operation(x); }                                            \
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
  float MODEL(name##f)(float x, float y) { return operation(x, y); }

BINARY(copysign, __builtin_elementwise_copysign)
BINARY(fmin, __builtin_elementwise_min)
BINARY(fmax, __builtin_elementwise_max)

#define TO_INTEGER(name, type, real_type, operation)                                               \
  type REAL(name)(real_type);                                                                      \
  type MODEL(name)(real_type x) {                                                                  \
    return __builtin_elementwise_abs(x) < 0x1p62f ? (type)operation(x) : REAL(name)(x);            \
  }

TO_INTEGER(lround, long, double, ROUND)
TO_INTEGER(lroundf, long, float, ROUND)
TO_INTEGER(llround, long long, double, ROUND)
TO_INTEGER(lrint, long, double, RINT)
TO_INTEGER(lrintf, long, float, RINT)
TO_INTEGER(llrint, long long, double, RINT)

double REAL(sqrt)(double);
float REAL(sqrtf)(float);
double MODEL(sqrt)(double x) { return x < 0 ? REAL(sqrt)(x) : TYPED(sqrt, x); }
float MODEL(sqrtf)(float x) { return x < 0 ? REAL(sqrtf)(x) : TYPED(sqrt, x); }

/* Only while the product is exact, which the library's own result tells. */
double REAL(fmod)(double, double);
double MODEL(fmod)(double x, double y) {
  double real = REAL(fmod)(x, y), rest = x - __builtin_elementwise_trunc(x / y) * y;
  return is_same(rest, real) ? rest : real;
}

/* A square is rounded once, as pow's result is. */
double REAL(pow)(double, double);
double MODEL(pow)(double x, double y) {
  double real = REAL(pow)(x, y);
  return is_same(y, 2) && is_same(x * x, real) ? x * x : real;
}

double REAL(modf)(double, double *);
double MODEL(modf)(double x, double *whole) {
  if (!(__builtin_elementwise_abs(x) < 0x1p62))
    return REAL(modf)(x, whole);
  *whole = __builtin_elementwise_trunc(x);
  return __builtin_elementwise_copysign(x - *whole, x);
}

double REAL(ldexp)(double, int);
double MODEL(ldexp)(double x, int exponent) {
  double size = __builtin_elementwise_abs(x);
  if (!(size > 0x1p-500 && size < 0x1p500) || exponent < -500 || exponent > 500)
    return REAL(ldexp)(x, exponent);
  return x * __builtin_bit_cast(double, (unsigned long)(exponent + 1023) << 52);
}
