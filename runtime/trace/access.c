/* Accesses through symbolic addresses: pinned, or kept as table look-ups. */
#include <string.h>

#include "trace/core.h"

/* All that the linker puts before this is read-only while the program runs. */
extern char __data_start[];

enum { MAX_ENTRIES = 1024, MAX_CHOICES = 16, MAX_STRIDE = 1 << 16 };

void lurcher_record_access(enum trace_event_kind kind, unsigned flags, lurcher_value address,
                           lurcher_value length, const struct lurcher_object *object) {
  if (!(flags & FLAG_WRITE))
    lurcher_memory_range(address, length);
  uint32_t a = lurcher_operand(lurcher_unary(OP_ZEXT, address, 64));
  uint32_t b = lurcher_operand(lurcher_unary(OP_ZEXT, length, 64));
  uint32_t start = 0, size = 0;
  if (object) {
    start = lurcher_operand(lurcher_concrete(64, object->start));
    size = lurcher_operand((lurcher_value){object->size, object->size_node, 64});
  }
  if (a && b && (!object || (start && size)))
    lurcher_event(kind, flags, lurcher_site(), a, b, start, size);
}

void lurcher_access(lurcher_value address, size_t size, unsigned flags) {
  struct lurcher_object object;
  bool found = lurcher_find_object(address.bits, &object);
  lurcher_record_access(EVENT_ACCESS, flags, address, lurcher_concrete(64, size),
                        found ? &object : NULL);
  lurcher_loss(LOSS_ADDRESS);
}

/* A bound that a node's unsigned value never passes, from its top few operators. */
static uint64_t upper_bound(uint32_t id, unsigned effort) {
  const struct trace_node *node = &lurcher_memory.nodes[id];
  if (node->width == 0 || node->width > 64)
    return UINT64_MAX;
  uint64_t ones = ~0ull >> (64 - node->width), rest = node->rest, bound;
  if (effort == 0 || node->op < OP_EXTRACT || node->op & OP_LEFT_CONST)
    return ones;
  uint64_t a = upper_bound(node->a, effort - 1);
  switch (node->op) {
  case OP_ZEXT:
    return a;
  case OP_SEXT:
    return a >> (lurcher_memory.nodes[node->a].width - 1) ? ones : a;
  case OP_EXTRACT:
    bound = a == UINT64_MAX ? ones : a >> rest;
    break;
  case OP_AND | OP_RIGHT_CONST:
    bound = a < rest ? a : rest;
    break;
  case OP_LSHR | OP_RIGHT_CONST:
    bound = rest < 64 ? a >> rest : 0;
    break;
  case OP_UREM | OP_RIGHT_CONST:
    bound = rest - 1;
    break;
  case OP_UDIV | OP_RIGHT_CONST:
    bound = rest ? a / rest : ones;
    break;
  case OP_XOR:
  case OP_OR:
    rest = upper_bound(rest, effort - 1);
    /* fall through */
  case OP_XOR | OP_RIGHT_CONST:
  case OP_OR | OP_RIGHT_CONST:
    bound = ~0ull >> __builtin_clzll(a | rest | 1);
    break;
  default:
    return ones;
  }
  return bound < ones ? bound : ones;
}

struct table {
  const uint8_t *first;
  uint32_t stride, count, size;
};

static bool is_copy(const uint8_t *copy, struct table table) {
  if (table.stride == table.size)
    return memcmp(copy, table.first, table.count * table.size) == 0;
  for (size_t i = 0; i < table.count; i++)
    if (memcmp(copy + i * table.size, table.first + i * table.stride, table.size) != 0)
      return false;
  return true;
}

static bool has_symbolic_entry(struct table table) {
  if (!lurcher_any_symbolic(table.first, (size_t)(table.count - 1) * table.stride + table.size))
    return false;
  for (size_t i = 0; i < table.count; i++)
    if (lurcher_any_symbolic(table.first + i * table.stride, table.size))
      return true;
  return false;
}

/* Gives the offset of a copy of the table's entries in the trace memory. It
 * fails if an entry is symbolic or there is no room. */
static bool copy_table(struct table table, uint32_t *offset) {
  static THREAD_LOCAL struct copied {
    struct table table;
    uint32_t offset;
  } copies[32];
  struct copied *known = &copies[lurcher_hash((uintptr_t)table.first, table.count) % 32];
  bool constant = (const char *)table.first < __data_start;
  if (!constant && has_symbolic_entry(table))
    return false;
  if (known->table.first == table.first && known->table.stride == table.stride &&
      known->table.count == table.count && known->table.size == table.size &&
      (constant || is_copy(lurcher_memory.tables + known->offset, table))) {
    *offset = known->offset;
    return true;
  }
  uint32_t bytes = table.count * table.size, *used = &lurcher_memory.header->table_bytes;
  if (*used > TRACE_MAX_TABLE_BYTES - bytes ||
      (*offset = lurcher_claim(used, bytes)) > TRACE_MAX_TABLE_BYTES - bytes)
    return false;
  uint8_t *copy = lurcher_memory.tables + *offset;
  lurcher_touch(copy);
  for (size_t i = 0; i < table.count; i++)
    for (size_t at = 0; at < table.size; at++)
      *copy++ = table.first[i * table.stride + at];
  lurcher_memory.work += bytes / sizeof(struct trace_node);
  *known = (struct copied){table, *offset};
  return true;
}

/* Splits an address into base + stride * index, and returns the index. */
static uint32_t split(uint32_t id, uint64_t *base, uint64_t *stride) {
  for (*base = 0, *stride = 1;;) {
    const struct trace_node *node = &lurcher_memory.nodes[id];
    if (node->op == (OP_ADD | OP_RIGHT_CONST))
      *base += *stride * node->rest;
    else if (node->op == (OP_MUL | OP_RIGHT_CONST) && node->rest - 1 < MAX_STRIDE / *stride)
      *stride *= node->rest;
    else if (node->op == (OP_SHL | OP_RIGHT_CONST) && node->rest < 16 &&
             *stride << node->rest <= MAX_STRIDE)
      *stride <<= node->rest;
    else
      return id;
    id = node->a;
  }
}

/* Entries that are themselves symbolic become a chain of choices. */
static lurcher_value choose_entry(struct table table, lurcher_value index) {
  lurcher_value chosen = lurcher_load(table.first, table.size);
  for (size_t i = 1; i < table.count; i++)
    chosen = lurcher_ite(lurcher_binary(OP_EQ, index, lurcher_concrete(index.width, i)),
                         lurcher_load(table.first + i * table.stride, table.size), chosen);
  return chosen;
}

static bool look_up(lurcher_value address, size_t size, lurcher_value *result) {
  struct lurcher_object object;
  uintptr_t at = address.bits;
  if (size > 8 || !lurcher_find_object(at, &object) || at + size > object.start + object.size)
    return false;
  uint64_t base, stride;
  lurcher_value index = lurcher_value_of(split(address.node, &base, &stride));
  /* The entries before and after this one that lie in the object. */
  uint64_t before = (at - object.start) / stride;
  uint64_t after = (object.start + object.size - size - at) / stride;
  uint64_t now = index.bits, bound = upper_bound(index.node, 4);
  bool stays_inside = false;
  /* An index that may fill a whole word may be negative. */
  if (bound <= UINT32_MAX && bound < UINTPTR_MAX) {
    stays_inside = now <= before && bound - now <= after && !object.size_node;
    before = now < before ? now : before;
    after = bound - now < after ? bound - now : after;
  }
  struct table table = {(const uint8_t *)at - before * stride, stride, before + 1 + after, size};
  if (stays_inside && table.count <= MAX_CHOICES && has_symbolic_entry(table)) {
    *result = choose_entry(table, index);
    return true;
  }
  uint32_t offset;
  if (before + after >= MAX_ENTRIES || before + after == 0 || !copy_table(table, &offset))
    return false;
  if (!stays_inside)
    lurcher_record_access(EVENT_ACCESS, FLAG_LOOKUP, address, lurcher_concrete(64, size), &object);
  index = lurcher_binary(OP_SUB, index, lurcher_concrete(index.width, now - before));
  *result = lurcher_concrete(8 * size, 0);
  memcpy(&result->bits, (const void *)at, size);
  if (index.node)
    result->node = lurcher_node(OP_LOOKUP, result->width, lurcher_memory.nodes[index.node].depth,
                                index.node, (uint64_t)table.count << 32 | offset, result->bits);
  return true;
}

lurcher_value lurcher_load_indexed(lurcher_value address, size_t size) {
  lurcher_value result;
  if (look_up(address, size, &result))
    return result;
  lurcher_list_entries(address, size, false);
  lurcher_access(address, size, 0);
  return lurcher_load((const void *)(uintptr_t)address.bits, size);
}
