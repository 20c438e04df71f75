// The heap's part in rewinding. The snapshot restores what was there at the fork point.
// A run gets spans of its own, and only the slots that it has used are cleaned.
#include "memory/heap.h"

#include <string.h>

static size_t first_top[HUGE], first_huge;

static struct range pages(uintptr_t start, uintptr_t end) {
  return (struct range){start / LURCHER_PAGE * LURCHER_PAGE, whole_pages(end)};
}

static struct range shadow_pages(struct range range) {
  return pages((uintptr_t)shadow_of(range.start), (uintptr_t)shadow_of(range.end));
}

void __lurcher_heap_leave_spans(void) {
  memset(__lurcher_heap.classes, 0, sizeof __lurcher_heap.classes);
  // Later records lie off the last page of those in use.
  __lurcher_heap.block_count += LURCHER_PAGE / sizeof *TABLES->blocks + 1;
}

void __lurcher_heap_plan(void (*restore)(struct range)) {
  struct lurcher_heap *heap = &__lurcher_heap;
  for (int area = SMALL; area < HUGE; area++) {
    struct range used = {AREA_START(area), AREA_START(area) + (first_top[area] = heap->top[area])};
    restore(used);
    restore(shadow_pages(used));
  }
  first_huge = heap->huge_count;
  for (size_t i = 0; i < heap->huge_count && i < MAX_HUGE; i++) {
    uintptr_t start = (uintptr_t)TABLES->huge[i].start;
    if (TABLES->huge[i].live)
      restore(pages(start, start + TABLES->huge[i].size + RED_ZONE));
  }
  restore(pages((uintptr_t)TABLES->huge, (uintptr_t)&TABLES->blocks[heap->block_count]));
  __lurcher_heap_leave_spans();
  restore(shadow_pages(__lurcher_stack_range()));
}

struct range __lurcher_heap_added(void) {
  return (struct range){AREA_START(LARGE) + first_top[LARGE],
                        AREA_START(LARGE) + TABLES->mapped[LARGE]};
}

uintptr_t __lurcher_heap_rewind(void) {
  const struct lurcher_heap *heap = &__lurcher_heap;
  bool damaged = heap->last_bad_run > heap->run;
  for (size_t at = first_top[SMALL]; at < heap->top[SMALL]; at += SPAN) {
    const struct span *span = &TABLES->spans[SMALL][at / SPAN];
    uintptr_t start = AREA_START(SMALL) + at + span->offset;
    size_t size = (size_t)span->used * span->slot;
    set_shadow(start, size, POISON_HEAP);
    memset((void *)start, 0, size);
  }
  for (size_t at = first_top[LARGE]; at < heap->top[LARGE]; at += SPAN) {
    struct lurcher_block *block = TABLES->spans[LARGE][at / SPAN].blocks;
    if (block->live)
      poison_block(block);
    block->live = false;
  }
  for (size_t i = 0; heap->huge_count != first_huge && i < MAX_HUGE; i++)
    if (TABLES->huge[i].live && TABLES->huge[i].run == heap->run)
      __lurcher_unmap_huge(&TABLES->huge[i]);
  return AREA_START(LARGE) + (damaged ? TABLES->mapped[LARGE] : heap->top[LARGE]);
}
