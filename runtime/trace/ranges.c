/* Which part of the input a symbolic position or length stands for. */
#include "trace/core.h"

/* Ranges have a bound of their own, so that they take nothing from the budget of hot code. */
enum { MAX_RANGES = 4096 };

void lurcher_input_range(lurcher_value position, lurcher_value length, uint64_t offset) {
  static THREAD_LOCAL uint32_t count;
  if (!(position.node | length.node) || offset > UINT32_MAX || count == MAX_RANGES)
    return;
  count++;
  lurcher_event(EVENT_RANGE, 0, 0, position.node, length.node, 0, offset);
  lurcher_memory.work--;
}

void lurcher_memory_range(lurcher_value address, lurcher_value length) {
  static THREAD_LOCAL uint32_t last_base;
  static THREAD_LOCAL int64_t last_offset;
  int64_t offset = lurcher_input_offset_at((const void *)(uintptr_t)address.bits);
  if (offset < 0)
    return;
  uint32_t base = address.node;
  while (lurcher_memory.nodes[base].op == (OP_ADD | OP_RIGHT_CONST) &&
         lurcher_memory.nodes[base].a < base)
    base = lurcher_memory.nodes[base].a;
  /* The later fields of a record say no more than its first. */
  if (!length.node && base == last_base && offset >= last_offset)
    return;
  last_base = base;
  last_offset = offset;
  lurcher_input_range(address, length, offset);
}
