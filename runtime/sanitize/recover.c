// Lets a replay go on past ASan's reports, to the bugs that lie behind them.
#include "sanitize/sanitize.h"

#include <string.h>

enum {
  // A loop may report the same access without end. After a few, its poison is lifted.
  REPEATS_BEFORE_LIFTING = 3,
  MOST_LIFTED = 64 << 10,
  MOST_REPORTS = 64,
};

static void lift_poison(uintptr_t address) {
  char *start = (char *)address, *end = start;
  while (address - (uintptr_t)start < MOST_LIFTED && __asan_address_is_poisoned(start - 1))
    start--;
  while ((uintptr_t)end - address < MOST_LIFTED && __asan_address_is_poisoned(end))
    end++;
  __asan_unpoison_memory_region(start, (size_t)(end - start));
}

bool __lurcher_pass_fault(void) {
  static uint32_t reports, repeats[LURCHER_MAX_PASSED];
  struct lurcher_shared *shared = __lurcher_shared;
  struct lurcher_fault *fault = &shared->fault;
  uint32_t count = shared->control.passed_count, i = 0;
  while (i < count && i < LURCHER_MAX_PASSED &&
         memcmp(&shared->passed[i].stack, &fault->stack, sizeof fault->stack) != 0)
    i++;
  if (i >= LURCHER_MAX_PASSED || ++reports > MOST_REPORTS)
    return false;
  if (i == count) {
    shared->passed[i] = *fault;
    shared->control.passed_count++;
  } else if (++repeats[i] >= REPEATS_BEFORE_LIFTING && fault->size) {
    lift_poison(fault->address);
  }
  fault->description[0] = 0;
  __atomic_store_n(&shared->control.fatal, 0, __ATOMIC_RELEASE);
  return true;
}
