/* Tables that are read at a pinned address, such as one of handlers. The reader gets
 * one address for each different entry, so that it can try them all. */
#include <string.h>

#include "trace/core.h"

/* The program's code and global variables lie below this. */
extern char _end[];

enum {
  MAX_LISTED = 1024,
  /* Data has no end of values, so each takes the room of many handlers. */
  DATA_WEIGHT = 16,
  MAX_ENTRY_SIZE = 256,
  /* These two bound a whole trace. */
  MAX_LISTINGS = 64,
  MAX_SCANNED = 1 << 21,
};

static uint32_t listings, scanned;

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

/* A number that divides the difference between any two values of a node. */
static uint64_t step_of(uint32_t id, unsigned effort) {
  const struct trace_node *node = &lurcher_memory.nodes[id];
  uint64_t rest = node->rest;
  if (effort-- == 0)
    return 1;
  switch (node->op) {
  case OP_ZEXT:
  case OP_SEXT:
  case OP_ADD | OP_RIGHT_CONST:
    return step_of(node->a, effort);
  case OP_ADD:
    return common_divisor(step_of(node->a, effort), step_of(rest, effort));
  case OP_MUL | OP_RIGHT_CONST:
    return rest * step_of(node->a, effort);
  case OP_SHL | OP_RIGHT_CONST:
    return rest < 32 ? step_of(node->a, effort) << rest : 1;
  case OP_AND | OP_RIGHT_CONST:
    return rest & -rest;
  default:
    return 1;
  }
}

/* The entry itself if it fits, else a hash of it. */
INLINE uint64_t digest(uintptr_t entry, size_t size) {
  uint64_t sum = 0, word;
  for (; size >= sizeof word; entry += sizeof word, size -= sizeof word) {
    memcpy(&word, (const void *)entry, sizeof word);
    sum = sum * 0x9e3779b97f4a7c15u + word;
  }
  while (size > 0)
    sum = (sum << 8 | sum >> 56) + ((const uint8_t *)entry)[--size];
  return sum;
}

/* Lists the first place of each value but the one that is read now, and returns their number. */
static uint32_t list(struct trace_entry *entries, const struct lurcher_object *table, uintptr_t now,
                     size_t stride, size_t size, bool is_pointer) {
  uint16_t places[2 * MAX_LISTED] = {0}; /* by hash, one more than an index of `entries` */
  uint64_t present = digest(now, size), last = present;
  uint32_t count = 0, weight = 0;
  for (uintptr_t at = table->start + (now - table->start) % stride;
       at + size <= table->start + table->size && weight < MAX_LISTED && scanned++ < MAX_SCANNED;
       at += stride) {
    uint64_t value = digest(at, size);
    if (value == last || value == present)
      continue;
    last = value;
    uint32_t slot = lurcher_hash(0, value) % (2 * MAX_LISTED);
    while (places[slot] && entries[places[slot] - 1].value != value)
      slot = (slot + 1) % (2 * MAX_LISTED);
    if (!places[slot]) {
      entries[count] = (struct trace_entry){at, value};
      places[slot] = ++count;
      weight += (is_pointer ? value < (uintptr_t)_end : size > sizeof value) ? 1 : DATA_WEIGHT;
    }
  }
  return count;
}

void lurcher_list_entries(lurcher_value address, size_t size, bool is_pointer) {
  enum { RECENT = 128, ROOM = MAX_LISTED * sizeof(struct trace_entry) };
  static uint32_t recent[RECENT];
  struct lurcher_object table;
  uintptr_t at = address.bits;
  if (listings >= MAX_LISTINGS || scanned >= MAX_SCANNED || size - 1 >= MAX_ENTRY_SIZE ||
      !lurcher_find_object(at, &table) || at + size > table.start + table.size)
    return;
  uint32_t key = lurcher_hash(lurcher_site(), table.start);
  if (recent[key % RECENT] == key)
    return;
  recent[key % RECENT] = key;
  uint64_t stride = step_of(address.node, 6);
  if (stride < size)
    stride = size;
  /* A plain array that is not global is a buffer, not a table. */
  bool is_buffer =
      !is_pointer && stride == size && size <= sizeof(uint64_t) && at >= (uintptr_t)_end;
  if (is_buffer || stride >= table.size ||
      lurcher_any_symbolic((const void *)table.start, table.size))
    return;
  uint32_t *used = &lurcher_memory.header->table_bytes, offset;
  if (*used > TRACE_MAX_TABLE_BYTES - ROOM ||
      (offset = lurcher_claim(used, ROOM)) > TRACE_MAX_TABLE_BYTES - ROOM)
    return;
  listings++;
  uint32_t count =
      list((void *)(lurcher_memory.tables + offset), &table, at, stride, size, is_pointer);
  if (count > 0)
    lurcher_event(EVENT_LISTING, 0, lurcher_site(), lurcher_unary(OP_ZEXT, address, 64).node,
                  offset, count, 0);
}
