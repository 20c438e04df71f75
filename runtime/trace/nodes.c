/* The node table. */
#include "trace/operators.h"

static __attribute__((cold)) uint32_t refuse(enum trace_loss reason) {
  if (reason == LOSS_FULL)
    lurcher_memory.header->full |= FULL_NODES;
  lurcher_loss(reason);
  return 0;
}

/* Equal nodes are found through a cache, which needs no lock and stays in the
 * processor's own. A miss only costs a duplicate. */
INLINE uint32_t intern(struct trace_node made, bool wide, uint64_t high) {
  struct lurcher_memory *memory = &lurcher_memory;
  uint32_t hash = lurcher_hash(made.rest, (uint64_t)made.a << 16 | made.op << 8 | made.width);
  uint32_t *cached = &memory->caches->nodes[hash % NODE_CACHE];
  uint32_t id = lurcher_recall(cached, hash);
  struct trace_node *node = &memory->nodes[id];
  if (id && node->rest == made.rest && node->a == made.a && node->op == made.op &&
      node->width == made.width && node->value == made.value && (!wide || node[1].value == high))
    return id;

  if (UNLIKELY(made.depth > memory->max_depth))
    return refuse(LOSS_DEPTH);
  if (UNLIKELY(memory->header->nodes >= memory->max_nodes))
    return refuse(LOSS_FULL);
  id = lurcher_claim(&memory->header->nodes, 1 + wide);
  if (UNLIKELY(id >= memory->max_nodes - wide))
    return refuse(LOSS_FULL);
  node = &memory->nodes[id];
  lurcher_touch(node);
  node[0] = made;
  if (wide)
    node[1] = (struct trace_node){.value = high};
  lurcher_remember(cached, hash, id);
  memory->work += made.op != OP_INPUT;
  return id;
}

uint32_t lurcher_narrow_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                             uint64_t bits) {
  return intern((struct trace_node){op, width, below + 1, a, rest, bits}, false, 0);
}

uint32_t lurcher_wide_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                           lurcher_bits bits) {
  return intern((struct trace_node){op, width, below + 1, a, rest, bits}, true, bits >> 64);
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

lurcher_value lurcher_binary(enum trace_op op, lurcher_value left, lurcher_value right) {
  return binary(op, left, right);
}

lurcher_value lurcher_unary(enum trace_op op, lurcher_value operand, unsigned width) {
  return unary(op, operand, width);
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
