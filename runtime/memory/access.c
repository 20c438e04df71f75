// Judges an access that has met poison. This runs in the middle of the program's code
// with only the SSE registers saved, so it must not call the C library.
#include "memory/heap.h"

#include <stdlib.h>

bool __lurcher_is_plain;

size_t __lurcher_room(const void *pointer, size_t size, struct call call) {
  uintptr_t address = (uintptr_t)pointer;
  for (size_t room = 0; !__lurcher_is_plain;) {
    room += __lurcher_unpoisoned(address + room, size - room);
    volatile int8_t *shadow = shadow_of(address + room);
    if (room == size || *shadow != POISON_ENDED ||
        __lurcher_is_ended_variable(address + room, call))
      return room;
    *shadow = 0;
  }
  return size;
}

// Returns a suspicion of this run from the same calls, or else any bad access, or NULL.
static const struct lurcher_suspicion *earlier_access(uint32_t context) {
  const struct lurcher_shared *shared = __lurcher_shared;
  const struct lurcher_suspicion *found = NULL;
  for (uint32_t i = 0; i < shared->control.suspicion_count && i < LURCHER_MAX_SUSPICIONS; i++)
    if (shared->suspicions[i].kind == LURCHER_BAD_ACCESS &&
        (found = &shared->suspicions[i])->context == context)
      break;
  return found;
}

void __lurcher_bad_access(const void *address, struct call call) {
  if (__lurcher_is_plain)
    return;
  // Another fuzzer, or a person, has no way to hear of a suspicion.
  if (!__lurcher_shared) {
    static const char message[] =
        "lurcher: a bad use of memory; the sanitize program shows where\n";
    SYS(SYS_write, 2, message, sizeof message - 1);
    abort();
  }
  __lurcher_heap.last_bad_run = __lurcher_heap.run + 1;
  uint32_t context = site_of(call);
  const struct lurcher_suspicion *earlier = earlier_access(context);
  if (earlier && earlier->context == context)
    return;
  // Findings differ by their object too. And a bug that was first met behind another
  // is news again when an input shows it alone.
  const struct lurcher_block *block = __lurcher_block_at((uintptr_t)address);
  uint32_t object = !block ? 0 : block->live ? block->site : block->freed_site;
  __lurcher_add_suspicion(LURCHER_BAD_ACCESS, call.pc - 1, context, object + !earlier);
}

void __lurcher_test_access(const void *address, size_t size, uintptr_t pc,
                           const struct frame *frame) {
  struct call call = {pc, frame};
  if (__lurcher_is_measuring)
    __lurcher_measure_test(address, size, call);
  judge_range(address, size, call);
}

__attribute__((naked)) void __lurcher_met_poison(void) { __asm__(POISON_CODE); }

// The pass calls this for a range that is long, or whose length varies.
void __lurcher_test_range(const void *address, size_t size) { check_range(address, size, CALLER); }
