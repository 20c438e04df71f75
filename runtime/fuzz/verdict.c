// What a harness itself says of a run: that its input is rejected, and how far it got by
// the counters in the section __libfuzzer_extra_counters.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <string.h>

// The linker defines these if the section exists.
__attribute__((weak)) extern uint8_t __start___libfuzzer_extra_counters[],
    __stop___libfuzzer_extra_counters[];

enum { FIRST_EXTRA = LURCHER_MAX_EDGES - LURCHER_EXTRA_COUNTERS };

static size_t section_size(void) {
  return (uintptr_t)__stop___libfuzzer_extra_counters -
         (uintptr_t)__start___libfuzzer_extra_counters;
}

void __lurcher_begin_verdict(void) {
  if (__lurcher_shared)
    __lurcher_shared->control.rejected = __lurcher_shared->control.extra_count = 0;
  if (section_size())
    memset(__start___libfuzzer_extra_counters, 0, section_size());
}

// The server judges a run whose process has ended, so the counters go to the shared memory.
static void share_extra_counters(void) {
  const uint8_t *section = __start___libfuzzer_extra_counters;
  uint8_t *counters = __lurcher_shared->counters + FIRST_EXTRA;
  size_t size = section_size(),
         count = size < LURCHER_EXTRA_COUNTERS ? size : LURCHER_EXTRA_COUNTERS;
  memcpy(counters, section, count);
  for (size_t i = count; i < size; i++)
    counters[i % LURCHER_EXTRA_COUNTERS] |= section[i];
  __lurcher_shared->control.extra_count = (uint32_t)count;
}

void __lurcher_take_verdict(int result) {
  const int rejection = -1;
  if (!__lurcher_shared) {
    if (result == rejection) // AFL++ needs the first counter
      memset(__lurcher_map + 1, 0, __lurcher_edge_count - 1);
  } else if (result == rejection) {
    __lurcher_shared->control.rejected = true;
  } else if (section_size()) {
    share_extra_counters();
  }
}

static uint8_t bucket_of(uint8_t count) {
  return (uint8_t)(1 << ((count > 1) + (count > 2) + (count > 3) + (count > 7) + (count > 15) +
                         (count > 31) + (count > 127)));
}

static uint32_t judge_extra_counters(uint64_t *hash) {
  const struct lurcher_shared *shared = __lurcher_shared;
  uint32_t novelty = 0;
  size_t end = FIRST_EXTRA + (size_t)shared->control.extra_count;
  for (size_t word = FIRST_EXTRA; word < end && word < LURCHER_MAX_EDGES; word += 8) {
    uint64_t counts;
    memcpy(&counts, shared->counters + word, sizeof counts);
    for (size_t at = word; counts; counts >>= 8, at++) {
      if (!(uint8_t)counts)
        continue;
      uint8_t bucket = bucket_of((uint8_t)counts);
      if (bucket & ~shared->seen[at])
        novelty |= shared->seen[at] ? LURCHER_NEW_COUNT : LURCHER_NEW_EDGE;
      *hash = (*hash ^ (at << 8 | bucket)) * 0x9e3779b97f4a7c15;
    }
  }
  return novelty;
}

// Only a failure is news in a rejected run. Its counters stay if the driver reads them in any case.
static uint32_t judge_rejected(bool keep) {
  if (!keep)
    memset(__lurcher_map, 0, __lurcher_edge_count);
  uint32_t all = __lurcher_coverage_judge(keep);
  uint32_t novelty = all & (LURCHER_NEW_FAILURE | LURCHER_NEW_SUSPICION);
  if (all && !novelty && !keep)
    __lurcher_coverage_clear();
  return novelty;
}

uint32_t __lurcher_judge_run(bool keep) {
  const struct lurcher_control *control = &__lurcher_shared->control;
  if (control->rejected)
    return judge_rejected(keep);
  if (!control->extra_count)
    return __lurcher_coverage_judge(keep);
  uint64_t hash = 0;
  uint32_t novelty = judge_extra_counters(&hash);
  novelty |= __lurcher_coverage_judge(keep || novelty);
  current_slot()->path_hash += hash;
  return novelty;
}
