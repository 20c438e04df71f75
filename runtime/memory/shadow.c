// Maps the shadow, poisons the red zones of the globals, and reads ranges of it.
#define _GNU_SOURCE
#include "memory/heap.h"

// Mirrored by internal/instrument/globals.go.
struct global {
  uintptr_t start, before, size, after;
};
extern const struct global __lurcher_globals[];

static void map(uintptr_t start, uintptr_t end, int protection) {
  long address = SYS(SYS_mmap, start, end - start, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
  if (address != (long)start) {
    static const char message[] =
        "lurcher: cannot reserve the address space for memory checks: "
        "lift 'ulimit -v', keep 'ulimit -s' small, and allow overcommitting\n";
    SYS(SYS_write, 2, message, sizeof message - 1);
    exit_now(125);
  }
  // One byte must not cost a huge page, nor a core dump take terabytes.
  SYS(SYS_madvise, start, end - start, MADV_NOHUGEPAGE);
  SYS(SYS_madvise, start, end - start, MADV_DONTDUMP);
}

// This runs before the C library is ready, so it calls nothing and has no canary.
__attribute__((no_stack_protector)) void __lurcher_map_shadow(void) {
  static bool mapped;
  if (mapped)
    return;
  mapped = true;
  // The shadow has no shadow, so a wild pointer into it crashes.
  uintptr_t gap = (uintptr_t)shadow_of(SHADOW_OFFSET), gap_end = (uintptr_t)shadow_of(SHADOW_END);
  map(SHADOW_OFFSET, gap, PROT_READ | PROT_WRITE);
  map(gap, gap_end, PROT_NONE);
  map(gap_end, SHADOW_END, PROT_READ | PROT_WRITE);
  map(HEAP_START, HEAP_TABLES, PROT_NONE);
  map(HEAP_TABLES, HEAP_END, PROT_READ | PROT_WRITE);
}

__attribute__((naked)) void __lurcher_entry(void) { __asm__(ENTRY_CODE); }

static struct range given_up;

// A 32-bit program would otherwise lack the room for a block that it gets when it runs alone.
void __lurcher_give_up_huge_area(void) {
  given_up = (struct range){AREA_START(HUGE), AREA_START(HUGE) + HUGE_AREA_SIZE};
  for (size_t i = 0; i < __lurcher_heap.huge_count && i < MAX_HUGE; i++) {
    uintptr_t end = (uintptr_t)TABLES->huge[i].start + round_up(TABLES->huge[i].size, SPAN) + SPAN;
    given_up.start = end > given_up.start ? end : given_up.start;
  }
  SYS(SYS_munmap, given_up.start, given_up.end - given_up.start);
}

bool __lurcher_memory_owns(uintptr_t address) {
  return (address >= SHADOW_OFFSET && address < SHADOW_END) ||
         (address >= HEAP_START && address < HEAP_END &&
          (address < given_up.start || address >= given_up.end));
}

void __lurcher_unpoison(uintptr_t start, size_t size) {
  set_shadow(start, size, 0);
  if (size % GRANULE)
    *shadow_of(start + size) = (int8_t)(size % GRANULE);
}

static size_t scan(uintptr_t address, size_t size) {
  // A length that has wrapped round must not take minutes to scan.
  enum { FARTHEST = 1 << 30 };
  if (!size)
    return 0;
  const int8_t *at = shadow_of(address);
  uint64_t final = (uint64_t)address + (size < FARTHEST ? size : FARTHEST) - 1;
  const int8_t *last = shadow_of(final < UINTPTR_MAX ? final : UINTPTR_MAX);
  while (last - at >= 32 &&
         !(shadow_word(at) | shadow_word(at + 8) | shadow_word(at + 16) | shadow_word(at + 24)))
    at += 32;
  while (last - at >= 8 && !shadow_word(at))
    at += 8;
  while (at < last && !*at)
    at++;
  if (!*at)
    return size;
  uintptr_t bad = ((uintptr_t)at - SHADOW_OFFSET) * GRANULE + (uintptr_t)(*at > 0 ? *at : 0);
  return bad <= address ? 0 : bad - address < size ? bad - address : size;
}

// The shadow of a huge block is untouched, and each page of it that is read costs a fault.
// So a long range is scanned at its start, where a pool may have put poison, and at the block's
// end.
size_t __lurcher_unpoisoned(uintptr_t address, size_t size) {
  enum { HEAD = 64 << 10 };
  const struct lurcher_block *block = size > HEAD ? __lurcher_block_at(address) : NULL;
  if (!block || !block->live || !is_huge(block))
    return scan(address, size);
  size_t head = scan(address, HEAD);
  if (head < HEAD)
    return head;
  size_t left = (uintptr_t)block->start + block->size - address;
  return size < left ? size : left;
}

static void start(void) {
  __lurcher_map_shadow();
  for (const struct global *global = __lurcher_globals; global->start; global++) {
    uintptr_t body = global->start + global->before, tail = global->size % GRANULE;
    set_shadow(global->start, global->before, POISON_HEAP);
    set_shadow(body + global->size - tail, tail + global->after, POISON_HEAP);
    __lurcher_unpoison(body + global->size - tail, tail);
  }
  __lurcher_heap_start();
}

__attribute__((used, section(".preinit_array"))) static void (*const start_early)(void) = start;
