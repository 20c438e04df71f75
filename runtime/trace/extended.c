/* The float operators on concrete long doubles. */
#include "trace/core.h"

union any_float {
  lurcher_bits bits;
  float single;
  double twice;
  long double extended;
};

static long double number(lurcher_bits bits, unsigned width) {
  union any_float as = {bits};
  return width == 32 ? as.single : width == 64 ? as.twice : as.extended;
}

static lurcher_bits pattern(long double x, unsigned width) {
  union any_float as = {0};
  if (x != x)
    x = -__builtin_nanl("");
  if (width == 32)
    as.single = x;
  else if (width == 64)
    as.twice = x;
  else
    as.extended = x;
  return as.bits;
}

lurcher_bits lurcher_apply_extended_binary(enum trace_op op, lurcher_bits a, lurcher_bits b) {
  long double x = number(a, TRACE_EXTENDED), y = number(b, TRACE_EXTENDED);
  switch (op) {
  case OP_FADD:
    return pattern(x + y, TRACE_EXTENDED);
  case OP_FSUB:
    return pattern(x - y, TRACE_EXTENDED);
  case OP_FMUL:
    return pattern(x * y, TRACE_EXTENDED);
  case OP_FDIV:
    return pattern(x / y, TRACE_EXTENDED);
  case OP_FEQ:
    return x == y;
  case OP_FLT:
    return x < y;
  case OP_FLE:
    return x <= y;
  default:
    return __builtin_isunordered(x, y);
  }
}

static long double integral(enum trace_op op, long double x) {
  long double size = __builtin_fabsl(x);
  if (!(size < 0x1p63L))
    return x;
  long double whole = size + 0x1p63L - 0x1p63L;
  bool outwards = op == (x < 0 ? OP_FFLOOR : OP_FCEIL);
  if (op != OP_FNEAREST)
    whole += outwards ? whole < size : -(whole > size);
  return __builtin_copysignl(whole, x);
}

/* Out of range, the result is the least value. */
static uint64_t truncated(long double x, unsigned width) {
  long double limit = width == 32 ? 0x1p31L : 0x1p63L;
  return x > -limit && x < limit ? (uint64_t)(int64_t)x : 1ull << (width - 1);
}

lurcher_bits lurcher_apply_extended_unary(enum trace_op op, lurcher_bits a, unsigned from,
                                          unsigned to) {
  if (op == OP_SITOFP)
    return pattern((int64_t)lurcher_signed(a, from), to);
  if (op == OP_UITOFP)
    return pattern((uint64_t)a, to);
  long double x = number(a, from);
  switch (op) {
  case OP_FSQRT:
    __asm__("fsqrt" : "+t"(x)); /* the program need not link libm */
    return pattern(x, to);
  case OP_FCONVERT:
    return pattern(x, to);
  case OP_FPTOSI:
    return truncated(x, to <= 32 ? 32 : 64);
  case OP_FPTOUI: {
    uint64_t small = truncated(x, to < 32 ? 32 : 64);
    return to == 64 && small >> 63 ? small | truncated(x - 0x1p63L, 64) : small;
  }
  default:
    return pattern(integral(op, x), to);
  }
}
