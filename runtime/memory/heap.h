// The fuzz program's heap. What it knows of a block is kept far from the block, since a
// run goes on after a bad write.
#ifndef LURCHER_HEAP_H
#define LURCHER_HEAP_H

#include "memory/block.h"
#include "memory/memory.h"

// A block lies in a slot, between red zones. Small slots of one size share a span, a large
// one takes whole spans, and a huge one is a mapping.
enum { SMALL, LARGE, HUGE };
enum { SPAN = 32 << 10, CLASSES = 40, LEAST_HUGE = 16 << 20, MAX_HUGE = 1024 };
// The limit on an allocation is given in MiB.
enum { LEAST_LIMIT = 1 << 20 };
// The least red zone on each side of a block, and the most before a large one.
enum { RED_ZONE = 16, LARGE_RED_ZONE = 2048 };

#define AREA_START(area) (HEAP_START + (area) * HEAP_STRIDE)
#define HEAP_TABLES (AREA_START(HUGE) + HUGE_AREA_SIZE + (HEAP_STRIDE - AREA_SIZE))
#define HEAP_END (HEAP_TABLES + HEAP_TABLES_SIZE)

struct span {
  struct lurcher_block *blocks;
  // Of a span of small slots: where the first starts, and how many have been handed out.
  uint16_t offset, used, slot;
};

// The freed blocks of one size wait in quarantine, and are then spare.
struct size_class {
  struct lurcher_block *oldest, *latest, *spare;
  size_t waiting;
  struct span *span; // that has fresh slots
};

struct lurcher_heap {
  struct lurcher_block *newest;
  uint32_t run;
  uint32_t last_bad_run; // 1 + the latest run that made a bad access, or 0
  size_t live_in_run;
  size_t top[HUGE + 1]; // of each area, as an offset
  size_t block_count, huge_count;
  struct size_class classes[CLASSES];
};

// A rewind restores only those of the blocks that were in use at the fork point.
struct heap_tables {
  size_t mapped[HUGE]; // of each area; all of that which is in no live block is poisoned
  struct span spans[HUGE][AREA_SIZE / SPAN];
  _Alignas(LURCHER_PAGE) struct lurcher_block huge[MAX_HUGE];
  struct lurcher_block blocks[];
};
#define TABLES ((struct heap_tables *)HEAP_TABLES)

#pragma GCC visibility push(hidden)

extern struct lurcher_heap __lurcher_heap;

// heap.c
void __lurcher_heap_start(void);
void __lurcher_heap_begin_run(void);
void __lurcher_heap_lock(void);
void __lurcher_heap_unlock(void);

// shadow.c: leaves to the C library's allocator the addresses that no huge block has had.
void __lurcher_give_up_huge_area(void);

// slots.c
bool __lurcher_map_area(int area, size_t end);
// A slot that was never used, with start at the first place that a block may have.
struct lurcher_block *__lurcher_new_slot(unsigned size_class);
struct lurcher_block *__lurcher_map_huge(size_t size, size_t alignment);
void __lurcher_unmap_huge(const struct lurcher_block *block);

// undo.c. Names the ranges that a rewind must restore, and starts on fresh spans.
void __lurcher_heap_plan(void (*restore)(struct range));
// Only starts on fresh spans, so that a run gets the addresses that a rewound one would.
void __lurcher_heap_leave_spans(void);
// The large slots that rewound runs have added. The snapshot zeroes their changed pages.
struct range __lurcher_heap_added(void);
// Frees the rest of what this run has allocated. Returns the end of the part of the added
// range that it may have changed.
uintptr_t __lurcher_heap_rewind(void);

#pragma GCC visibility pop

// Slots grow by a half and a third in turn: 64, 96, 128, 192.
static inline size_t slot_size(unsigned size_class) {
  return (size_t)(size_class % 2 ? 96 : 64) << size_class / 2;
}

static inline size_t round_up(size_t size, size_t unit) { return (size + unit - 1) & -unit; }

static inline bool run_misused_memory(void) {
  return __lurcher_heap.last_bad_run > __lurcher_heap.run;
}

static inline bool is_huge(const struct lurcher_block *block) {
  return (uintptr_t)block->start >= AREA_START(HUGE);
}

// The bytes whose shadow is one word.
enum { STRETCH = 8 * GRANULE };

// For most blocks a call of memset would cost more than the stores.
static inline void set_stretches(uintptr_t start, size_t count, int8_t value) {
  uint64_t word = EVERY_BYTE * (uint8_t)value;
  if (count > 2) {
    set_shadow(start, count * STRETCH, value);
  } else if (count) {
    __builtin_memcpy(shadow_of(start), &word, sizeof word);
    __builtin_memcpy(shadow_of(start + (count - 1) * STRETCH), &word, sizeof word);
  }
}

// A block's last stretch may reach into the next slot, but only into its red zone.
static inline void poison_block(const struct lurcher_block *block) {
  set_stretches((uintptr_t)block->start, (block->size + STRETCH - 1) / STRETCH, POISON_HEAP);
}

#endif
