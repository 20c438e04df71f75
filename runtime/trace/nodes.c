/* The node table. Only the rewrites that save nodes are done here; the reader
 * simplifies what it goes on to solve. */
#include "trace/core.h"

/* Equal nodes are found through a cache, which needs no lock and stays in the
 * processor's own. A miss only costs a duplicate. A short trace uses the first
 * part alone, to touch few pages. */
enum { SMALL_CACHE = 1 << 11, LARGE_CACHE = 1 << 16 };
static uint32_t cache[LARGE_CACHE];
static uint32_t cache_mask = SMALL_CACHE - 1;

static inline const struct trace_node *node_at(uint32_t id) { return &lurcher_memory.nodes[id]; }

static inline unsigned deeper(uint32_t a, uint32_t b) {
  unsigned x = node_at(a)->depth, y = node_at(b)->depth;
  return x > y ? x : y;
}

static __attribute__((cold)) uint32_t refuse(enum trace_loss reason) {
  if (reason == LOSS_FULL)
    lurcher_memory.header->full |= FULL_NODES;
  lurcher_loss(reason);
  return 0;
}

uint32_t lurcher_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                      lurcher_bits bits) {
  struct lurcher_memory *memory = &lurcher_memory;
  uint32_t *cached = &cache[lurcher_hash(rest, (uint64_t)a << 16 | op << 8 | width) & cache_mask];
  uint32_t id = __atomic_load_n(cached, __ATOMIC_ACQUIRE);
  struct trace_node *node = &memory->nodes[id];
  bool wide = width > 64;
  if (node->rest == rest && node->a == a && node->op == op && node->width == width &&
      node->value == (uint64_t)bits && (!wide || node[1].value == bits >> 64))
    return id;

  if (UNLIKELY(below >= memory->max_depth))
    return refuse(LOSS_DEPTH);
  if (UNLIKELY(memory->header->nodes >= memory->max_nodes))
    return refuse(LOSS_FULL);
  id = lurcher_claim(&memory->header->nodes, 1 + wide);
  if (UNLIKELY(id >= memory->max_nodes - wide))
    return refuse(LOSS_FULL);
  node = &memory->nodes[id];
  lurcher_touch(node);
  node[0] = (struct trace_node){op, width, below + 1, a, rest, bits};
  if (UNLIKELY(wide))
    node[1] = (struct trace_node){.value = bits >> 64};
  __atomic_store_n(cached, id, __ATOMIC_RELEASE);
  memory->work += op != OP_INPUT;
  if (UNLIKELY(id >= 4 * SMALL_CACHE && cache_mask < SMALL_CACHE))
    cache_mask = LARGE_CACHE - 1;
  return id;
}

uint32_t lurcher_operand(lurcher_value value) {
  return value.node ? value.node
                    : lurcher_node(OP_CONST, value.width, 0, 0, value.bits, value.bits);
}

lurcher_value lurcher_attach(uint32_t node, lurcher_value concrete) {
  if (node == 0)
    return concrete;
  lurcher_value value = lurcher_value_of(node);
  /* A call through a wrong prototype may pass a wider value than is received. */
  if (UNLIKELY(value.width > concrete.width))
    value = lurcher_extract(value, 0, concrete.width);
  if (LIKELY(value.bits == concrete.bits))
    return value.width == concrete.width ? value : lurcher_unary(OP_ZEXT, value, concrete.width);
  lurcher_loss(LOSS_MISMATCH);
  return concrete;
}

lurcher_value lurcher_input(uint64_t offset, uint8_t byte) {
  if (!lurcher_tracing)
    return lurcher_concrete(8, byte);
  lurcher_memory.header->input_bytes++;
  return (lurcher_value){byte, lurcher_node(OP_INPUT, 8, 0, 0, offset, byte), 8};
}

int64_t lurcher_input_offset(lurcher_value byte) {
  if (!byte.node || byte.width != 8 || lurcher_memory.nodes[byte.node].op != OP_INPUT)
    return -1;
  return lurcher_memory.nodes[byte.node].rest;
}

lurcher_value lurcher_length(uint64_t length) {
  return (lurcher_value){length, lurcher_tracing ? lurcher_node(OP_LENGTH, 64, 0, 0, 0, length) : 0,
                         64};
}

static bool commutes(enum trace_op op) {
  return op == OP_ADD || op == OP_MUL || op == OP_AND || op == OP_OR || op == OP_XOR;
}

static bool looks_like_address(uint64_t value) { return value >= 1 << 22 && value < 1ull << 47; }

/* `result` is concrete on entry, and stays so if the constant decides it. */
static lurcher_value with_constant(enum trace_op op, lurcher_value left, uint64_t constant,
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
    if (inner->op == (OP_ADD | OP_RIGHT_CONST) && left.width == 64 &&
        looks_like_address(inner->rest)) {
      constant += inner->rest;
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

lurcher_value lurcher_binary(enum trace_op op, lurcher_value left, lurcher_value right) {
  lurcher_value result =
      op == OP_CONCAT
          ? (lurcher_value){left.bits << right.width | right.bits, 0, left.width + right.width}
          : lurcher_concrete(op >= OP_EQ ? 1 : left.width,
                             lurcher_apply_binary(op, left.bits, right.bits, left.width));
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

lurcher_value lurcher_unary(enum trace_op op, lurcher_value operand, unsigned width) {
  bool extends = op == OP_ZEXT || op == OP_SEXT;
  if (extends && width <= operand.width)
    return lurcher_extract(operand, 0, width);
  lurcher_value result =
      lurcher_concrete(width, lurcher_apply_unary(op, operand.bits, operand.width, width));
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

lurcher_value lurcher_extract(lurcher_value operand, unsigned low, unsigned width) {
  lurcher_value result = lurcher_concrete(width, operand.bits >> low);
  uint32_t a = operand.node;
  while (a) {
    const struct trace_node *node = node_at(a);
    if (width == node->width) {
      result.node = node->op == OP_CONST ? 0 : a;
      break;
    }
    if (node->op == OP_INPUT && (low | width) % 8 == 0) {
      result.node = lurcher_node(OP_INPUT, width, 0, 0, node->rest + low / 8, result.bits);
      break;
    }
    unsigned inner = node_at(node->a)->width;
    if (node->op == OP_CONST || (node->op == OP_ZEXT && low >= inner))
      break;
    if ((node->op == OP_ZEXT || node->op == OP_SEXT) && low + width <= inner) {
      a = node->a;
    } else if (node->op == OP_EXTRACT) {
      low += node->rest;
      a = node->a;
    } else if (node->op == OP_CONCAT && low >= node->width - inner) {
      low -= node->width - inner;
      a = node->a;
    } else if (node->op == OP_CONCAT && low + width <= node->width - inner) {
      a = node->rest;
    } else {
      result.node = lurcher_node(OP_EXTRACT, width, node->depth, a, low, result.bits);
      break;
    }
  }
  return result;
}

lurcher_value lurcher_ite(lurcher_value condition, lurcher_value then, lurcher_value otherwise) {
  lurcher_value result = condition.bits ? then : otherwise;
  if (!condition.node || (then.node == otherwise.node && then.bits == otherwise.bits))
    return result;
  uint32_t b = lurcher_operand(then), c = lurcher_operand(otherwise);
  unsigned below = deeper(condition.node, node_at(b)->depth > node_at(c)->depth ? b : c);
  result.node = b && c ? lurcher_node(OP_ITE, result.width, below, condition.node,
                                      (uint64_t)c << 32 | b, result.bits)
                       : 0;
  return result;
}
