// ASan's interface, by which a program poisons the gaps of its own pools. These replace
// the empty functions that internal/instrument/optimise.go defines.
#define _GNU_SOURCE
#include "fuzz/rewind.h"
#include "memory/heap.h"

#include <string.h>

enum { JOURNAL_SIZE = 64 << 20 };

// Follows the old bytes that it describes.
struct change {
  int8_t *shadow;
  size_t size;
};

// The shadow that a rewound run has overwritten.
static struct journal {
  size_t used;
  bool overflowed;
  int8_t bytes[JOURNAL_SIZE];
} *journal;

static bool has_poisoned;

bool __lurcher_pools_plan(void) { return (journal = __lurcher_snapshot_reserve(sizeof *journal)); }

bool __lurcher_pools_rewind(void) {
  while (journal->used) {
    struct change change;
    memcpy(&change, journal->bytes + journal->used - sizeof change, sizeof change);
    journal->used -= sizeof change + change.size;
    memcpy(change.shadow, journal->bytes + journal->used, change.size);
  }
  return !journal->overflowed;
}

static void note_change(uintptr_t start, uintptr_t end) {
  if (!journal || (start >= AREA_START(SMALL) && start < AREA_START(HUGE)))
    return;
  struct change change = {shadow_of(start), (size_t)(shadow_of(end - 1) - shadow_of(start)) + 1};
  if (change.size + sizeof change > JOURNAL_SIZE - journal->used) {
    journal->overflowed = true;
    return;
  }
  memcpy(journal->bytes + journal->used, change.shadow, change.size);
  memcpy(journal->bytes + journal->used + change.size, &change, sizeof change);
  __atomic_store_n(&journal->used, journal->used + change.size + sizeof change, __ATOMIC_RELEASE);
}

// The number of bytes that may be used of the granule at an address.
static uintptr_t usable(uintptr_t address) {
  int8_t shadow = *shadow_of(address);
  return shadow < 0 ? 0 : shadow ? (uintptr_t)shadow : GRANULE;
}

static void set_usable(uintptr_t granule, uintptr_t count) {
  *shadow_of(granule) = count ? (int8_t)(count % GRANULE) : POISON_BY_PROGRAM;
}

// A granule can lose only its last bytes, so this may poison less than it is asked to.
void __asan_poison_memory_region(const volatile void *address, size_t size) {
  uintptr_t start = (uintptr_t)address, end = start + size;
  if (!size)
    return;
  has_poisoned = true;
  note_change(start, end);
  if (usable(end) > end % GRANULE)
    end -= end % GRANULE;
  else
    end = round_up(end, GRANULE);
  if (start >= end)
    return;
  if (usable(start) > start % GRANULE)
    set_usable(start, start % GRANULE);
  start = start - start % GRANULE + GRANULE;
  set_shadow(start, end - start, POISON_BY_PROGRAM);
}

// And this may unpoison more.
void __asan_unpoison_memory_region(const volatile void *address, size_t size) {
  uintptr_t start = (uintptr_t)address, end = start + size;
  if (!size)
    return;
  note_change(start, end);
  start -= start % GRANULE;
  set_shadow(start, end - start, 0);
  if (usable(end) < end % GRANULE)
    set_usable(end, end % GRANULE);
}

void *__asan_region_is_poisoned(void *address, size_t size) {
  size_t room = __lurcher_room(address, size, CALLER);
  return room < size ? (char *)address + room : NULL;
}

int __asan_address_is_poisoned(const volatile void *address) {
  return __lurcher_room((const void *)address, 1, CALLER) == 0;
}

// new[] keeps the number of elements just before them. With 32 bits it shares its shadow
// with the first.
void __asan_poison_cxx_array_cookie(uintptr_t address) {
  if (WORD_BITS == 64 && __lurcher_block_at(address))
    *shadow_of(address) = POISON_HEAP;
}

// A container's elements end at middle, and its capacity at end.
void __sanitizer_annotate_contiguous_container(const char *start, const char *end,
                                               const char *old_middle, const char *middle) {
  (void)start;
  if (middle > old_middle) {
    __asan_unpoison_memory_region(old_middle, (size_t)(middle - old_middle));
  } else if (middle < old_middle) {
    const char *last = (const char *)round_up((uintptr_t)old_middle, GRANULE);
    __asan_poison_memory_region(middle, (size_t)((last < end ? last : end) - middle));
  }
}

// A pool's mapping may go with its poison still on it.
int CHECKED(munmap)(void *address, size_t size) {
  int result = munmap(address, size);
  if (result == 0 && has_poisoned &&
      __lurcher_unpoisoned((uintptr_t)address, whole_pages(size)) < whole_pages(size))
    __asan_unpoison_memory_region(address, whole_pages(size));
  return result;
}
