/* The operators on values. They are inline, so that a caller which knows the
 * operator, and that the operands fit a register, pays for no other case. Only
 * the rewrites that save nodes are done here; the reader simplifies what it goes
 * on to solve. */
#ifndef LURCHER_TRACE_OPERATORS_H
#define LURCHER_TRACE_OPERATORS_H

#include "trace/core.h"

INLINE const struct trace_node *node_at(uint32_t id) { return &lurcher_memory.nodes[id]; }

INLINE unsigned deeper(uint32_t a, uint32_t b) {
  unsigned x = node_at(a)->depth, y = node_at(b)->depth;
  return x > y ? x : y;
}

/* The result may have bits above its width. */
INLINE lurcher_bits apply_binary(enum trace_op op, lurcher_bits a, lurcher_bits b, unsigned width) {
  switch (op) {
  case OP_ADD:
    return a + b;
  case OP_SUB:
    return a - b;
  case OP_MUL:
    return a * b;
  case OP_AND:
    return a & b;
  case OP_OR:
    return a | b;
  case OP_XOR:
    return a ^ b;
  case OP_SHL:
    return b >= width ? 0 : width <= 64 ? (uint64_t)a << b : a << b;
  case OP_LSHR:
    return b >= width ? 0 : width <= 64 ? (uint64_t)a >> b : a >> b;
  case OP_ASHR:
    return lurcher_signed(a, width) >> (b < width ? b : width - 1);
  case OP_EQ:
    return a == b;
  case OP_NE:
    return a != b;
  case OP_ULT:
    return a < b;
  case OP_ULE:
    return a <= b;
  case OP_SLT:
    return lurcher_signed(a, width) < lurcher_signed(b, width);
  case OP_SLE:
    return lurcher_signed(a, width) <= lurcher_signed(b, width);
  case OP_UADDO:
    return lurcher_concrete(width, a + b).bits < a;
  case OP_SADDO:
    return (~(a ^ b) & (a ^ (a + b))) >> (width - 1) & 1;
  case OP_SSUBO:
    return ((a ^ b) & (a ^ (a - b))) >> (width - 1) & 1;
  default:
    return lurcher_apply_rare_binary(op, a, b, width);
  }
}

INLINE lurcher_bits apply_unary(enum trace_op op, lurcher_bits a, unsigned from, unsigned to) {
  if (op == OP_ZEXT)
    return a;
  if (op == OP_SEXT)
    return lurcher_signed(a, from);
  return lurcher_apply_rare_unary(op, a, from, to);
}

INLINE bool commutes(enum trace_op op) {
  return op == OP_ADD || op == OP_MUL || op == OP_AND || op == OP_OR || op == OP_XOR;
}

INLINE bool looks_like_address(uint64_t value) { return value >= 1 << 22 && value < ADDRESS_END; }

/* `result` is concrete on entry, and stays so if the constant decides it. */
INLINE lurcher_value with_constant(enum trace_op op, lurcher_value left, uint64_t constant,
                                   lurcher_value result) {
  uint64_t ones = ~0ull >> (64 - left.width);
  const struct trace_node *inner = node_at(left.node);
  switch (op) {
  case OP_SUB:
    op = OP_ADD;
    constant = -constant & ones;
    /* fall through */
  case OP_ADD:
    /* A pointer that is stepped along stays one node deep. Other sums are not
     * merged, since the reader follows the result of each that overflows. */
    if (inner->op == (OP_ADD | OP_RIGHT_CONST) && left.width == WORD_BITS &&
        looks_like_address(inner->rest)) {
      constant = (constant + inner->rest) & ones;
      left = lurcher_value_of(inner->a);
    }
    /* fall through */
  case OP_OR:
  case OP_XOR:
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
    if (constant == 0)
      return left;
    break;
  case OP_AND:
  case OP_MUL:
    if (constant == 0)
      return result;
    if (constant == (op == OP_AND ? ones : 1))
      return left;
    break;
  default:
    break;
  }
  result.node = lurcher_node(op | OP_RIGHT_CONST, result.width, node_at(left.node)->depth,
                             left.node, constant, result.bits);
  return result;
}

INLINE lurcher_value binary(enum trace_op op, lurcher_value left, lurcher_value right) {
  lurcher_value result =
      op == OP_CONCAT
          ? (lurcher_value){left.bits << right.width | right.bits, 0, left.width + right.width}
          : lurcher_concrete(op >= OP_EQ ? 1 : left.width,
                             apply_binary(op, left.bits, right.bits, left.width));
  if (!(left.node | right.node))
    return result;
  if (LIKELY(left.width <= 64 && right.width <= 64)) {
    if (!right.node)
      return with_constant(op, left, right.bits, result);
    if (!left.node && commutes(op))
      return with_constant(op, right, left.bits, result);
    if (!left.node) {
      result.node = lurcher_node(op | OP_LEFT_CONST, result.width, node_at(right.node)->depth,
                                 right.node, left.bits, result.bits);
      return result;
    }
  }
  if (left.node == right.node && (op == OP_SUB || op == OP_XOR || (op >= OP_EQ && op <= OP_SLE)))
    return result;
  uint32_t a = lurcher_operand(left), b = lurcher_operand(right);
  if (a && b)
    result.node = lurcher_node(op, result.width, deeper(a, b), a, b, result.bits);
  return result;
}

INLINE lurcher_value unary(enum trace_op op, lurcher_value operand, unsigned width) {
  bool extends = op == OP_ZEXT || op == OP_SEXT;
  if (extends && width <= operand.width)
    return lurcher_extract(operand, 0, width);
  lurcher_value result =
      lurcher_concrete(width, apply_unary(op, operand.bits, operand.width, width));
  if (!operand.node)
    return result;
  uint32_t a = operand.node;
  if (extends && (node_at(a)->op == OP_ZEXT || node_at(a)->op == op)) {
    op = node_at(a)->op;
    a = node_at(a)->a;
  }
  result.node = lurcher_node(op, width, node_at(a)->depth, a, 0, result.bits);
  return result;
}

#endif
