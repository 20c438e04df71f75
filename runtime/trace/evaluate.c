/* The rarer operators on concrete values; operators.h has the others. */
#include "trace/core.h"

static double number(uint64_t bits, unsigned width) {
  if (width == 32)
    return ((union {
             uint32_t bits;
             float number;
           }){(uint32_t)bits})
        .number;
  return ((union {
           uint64_t bits;
           double number;
         }){bits})
      .number;
}

/* A double has over twice a float's precision, so rounding twice is exact. */
static uint64_t pattern(double x, unsigned width) {
  if (x != x)
    return width == 32 ? 0xffc00000u : 0xfff8000000000000u;
  if (width == 32)
    return ((union {
             float number;
             uint32_t bits;
           }){(float)x})
        .bits;
  return ((union {
           double number;
           uint64_t bits;
         }){x})
      .bits;
}

static lurcher_bits magnitude(int128 x) { return x < 0 ? -(lurcher_bits)x : (lurcher_bits)x; }

static lurcher_bits divide(enum trace_op op, lurcher_bits a, lurcher_bits b, unsigned width) {
  int128 x = lurcher_signed(a, width), y = lurcher_signed(b, width);
  if (b == 0)
    return op == OP_UREM || op == OP_SREM ? a : op == OP_SDIV && x < 0 ? 1 : ~(lurcher_bits)0;
  if (op == OP_UDIV)
    return a / b;
  if (op == OP_UREM)
    return a % b;
  if (op == OP_SREM)
    return x < 0 ? -(magnitude(x) % magnitude(y)) : magnitude(x) % magnitude(y);
  lurcher_bits quotient = magnitude(x) / magnitude(y);
  return (x < 0) != (y < 0) ? -quotient : quotient;
}

static bool product_exceeds(lurcher_bits a, lurcher_bits b, lurcher_bits limit) {
  lurcher_bits product;
  return __builtin_mul_overflow(a, b, &product) || product > limit;
}

lurcher_bits lurcher_apply_rare_binary(enum trace_op op, lurcher_bits a, lurcher_bits b,
                                       unsigned width) {
  if (width == TRACE_EXTENDED && ((op >= OP_FADD && op <= OP_FDIV) || op >= OP_FEQ))
    return lurcher_apply_extended_binary(op, a, b);
  switch (op) {
  case OP_UDIV:
  case OP_SDIV:
  case OP_UREM:
  case OP_SREM:
    return divide(op, a, b, width);
  case OP_FADD:
    return pattern(number(a, width) + number(b, width), width);
  case OP_FSUB:
    return pattern(number(a, width) - number(b, width), width);
  case OP_FMUL:
    return pattern(number(a, width) * number(b, width), width);
  case OP_FDIV:
    return pattern(number(a, width) / number(b, width), width);
  case OP_UMULO:
    return product_exceeds(a, b, lurcher_concrete(width, -1).bits);
  case OP_SMULO: {
    int128 x = lurcher_signed(a, width), y = lurcher_signed(b, width);
    lurcher_bits least = (lurcher_bits)1 << (width - 1);
    return product_exceeds(magnitude(x), magnitude(y), least - ((x < 0) == (y < 0)));
  }
  case OP_FEQ:
    return number(a, width) == number(b, width);
  case OP_FLT:
    return number(a, width) < number(b, width);
  case OP_FLE:
    return number(a, width) <= number(b, width);
  case OP_FUNORDERED:
    return __builtin_isunordered(number(a, width), number(b, width));
  default:
    return 0;
  }
}

/* The program need not link libm. */
static double square_root(double x) {
  __asm__("sqrtsd %0, %0" : "+x"(x));
  return x;
}

static double integral(enum trace_op op, double x) {
  if (!(__builtin_fabs(x) < 0x1p52))
    return x;
  double whole = op == OP_FNEAREST ? __builtin_fabs(x) + 0x1p52 - 0x1p52 : (double)(int64_t)x;
  if (op == OP_FFLOOR && whole > x)
    whole -= 1;
  if (op == OP_FCEIL && whole < x)
    whole += 1;
  return __builtin_copysign(whole, x);
}

/* Out of range, the result is the one that x86 gives. */
static uint64_t truncated(double x, unsigned width) {
  double limit = width == 32 ? 0x1p31 : 0x1p63;
  return x >= -limit && x < limit ? (uint64_t)(int64_t)x : 1ull << (width - 1);
}

static uint64_t to_integer(double x, unsigned from, unsigned to, bool is_signed) {
  if (to < 64 || is_signed)
    return truncated(x, to < 32 || (to == 32 && is_signed) ? 32 : 64);
  uint64_t small = truncated(x, 64);
  return small >> 63 ? small | truncated(number(pattern(x - 0x1p63, from), from), 64) : small;
}

static lurcher_bits reversed(lurcher_bits a, unsigned width, unsigned unit) {
  lurcher_bits result = 0;
  for (unsigned at = 0; at < width; at += unit)
    result = result << unit | (a >> at & ((1u << unit) - 1));
  return result;
}

lurcher_bits lurcher_apply_rare_unary(enum trace_op op, lurcher_bits a, unsigned from,
                                      unsigned to) {
  if (op >= OP_FSQRT && (from == TRACE_EXTENDED || to == TRACE_EXTENDED))
    return lurcher_apply_extended_unary(op, a, from, to);
  uint64_t low = a, high = a >> 64;
  switch (op) {
  case OP_POPCOUNT:
    return __builtin_popcountll(low) + __builtin_popcountll(high);
  case OP_CLZ:
    return from - (high ? 128 - __builtin_clzll(high) : low ? 64 - __builtin_clzll(low) : 0);
  case OP_CTZ:
    return low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : (int)from;
  case OP_BSWAP:
    return reversed(a, from, 8);
  case OP_BITREVERSE:
    return reversed(a, from, 1);
  case OP_FSQRT:
    return pattern(square_root(number(a, from)), to);
  case OP_FNEAREST:
  case OP_FFLOOR:
  case OP_FCEIL:
  case OP_FTRUNC:
    return pattern(integral(op, number(a, from)), to);
  case OP_FCONVERT:
    return pattern(number(a, from), to);
  case OP_SITOFP: {
    int64_t x = lurcher_signed(a, from);
    return pattern(to == 32 ? (double)(float)x : (double)x, to);
  }
  case OP_UITOFP:
    return pattern(to == 32 ? (double)(float)low : (double)low, to);
  case OP_FPTOSI:
  case OP_FPTOUI:
    return to_integer(number(a, from), from, to, op == OP_FPTOSI);
  default:
    return 0;
  }
}
