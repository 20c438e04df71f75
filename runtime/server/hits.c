// The list of checks that have failed in this run.
#include "server/server.h"

int __lurcher_add_hit(uint32_t check, uint64_t left, uint64_t right) {
  struct lurcher_shared *shared = __lurcher_shared;
  if (shared->control.hit_count >= LURCHER_MAX_HITS ||
      __atomic_exchange_n(&shared->failed[check], 1, __ATOMIC_RELAXED))
    return -1;
  uint32_t index = __atomic_fetch_add(&shared->control.hit_count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_HITS) {
    shared->failed[check] = 0;
    return -1;
  }
  shared->hits[index] = (struct lurcher_hit){check, left, right};
  return (int)index;
}

void __lurcher_clear_hits(void) {
  struct lurcher_shared *shared = __lurcher_shared;
  for (uint32_t i = 0; i < shared->control.hit_count && i < LURCHER_MAX_HITS; i++)
    shared->failed[shared->hits[i].check % LURCHER_MAX_CHECKS] = 0;
  shared->control.hit_count = 0;
}
