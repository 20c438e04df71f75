// The list of checks that have failed in this run.
#include "server/server.h"

uint32_t __lurcher_last_check;
uintptr_t __lurcher_last_check_address;

void __lurcher_add_hit(uint32_t check, uint64_t left, uint64_t right, void *caller) {
  struct lurcher_shared *shared = __lurcher_shared;
  bool reporting = has_option(LURCHER_REPORT);
  if (reporting) {
    __lurcher_last_check = check;
    __lurcher_last_check_address = (uintptr_t)caller - 1;
  }
  if (shared->control.hit_count >= LURCHER_MAX_HITS || shared->failed[check] ||
      __atomic_exchange_n(&shared->failed[check], 1, __ATOMIC_RELAXED))
    return;
  uint32_t index = __atomic_fetch_add(&shared->control.hit_count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_HITS) {
    shared->failed[check] = 0;
    return;
  }
  shared->hits[index] = (struct lurcher_hit){check, left, right};
  if (!reporting)
    return;
  // Unwinding for every input of a long sequence would take longer than running it.
  shared->hit_stacks[index].depth = 0;
  if (shared->control.sequence_index + 1 >= shared->control.sequence_length)
    __lurcher_record_stack(&shared->hit_stacks[index], (uintptr_t)caller - 1, 0);
}

void __lurcher_clear_hits(void) {
  struct lurcher_shared *shared = __lurcher_shared;
  for (uint32_t i = 0; i < shared->control.hit_count && i < LURCHER_MAX_HITS; i++)
    shared->failed[shared->hits[i].check % LURCHER_MAX_CHECKS] = 0;
  shared->control.hit_count = 0;
}
