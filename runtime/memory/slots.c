// Lays the heap's slots out in its areas. Slots of one size lie together, so an overflow
// that jumps its red zone mostly lands in one that is unused.
#define _GNU_SOURCE
#include "fuzz/rewind.h"
#include "memory/heap.h"

enum {
  MAPPING_STEP = 256 << 10,
  // Poisoned memory above the top, in which a run survives an overflow.
  SLACK = 64 << 10,
  CACHE_LINE = 64,
};

// A huge block has a poisoned span on each side.
static struct range huge_slot(const struct lurcher_block *block) {
  uintptr_t start = (uintptr_t)block->start;
  return (struct range){start - SPAN, start + round_up(block->size, SPAN) + SPAN};
}

// Returns a live block before a freed one.
static struct lurcher_block *huge_block_in(struct range range) {
  struct lurcher_block *found = NULL;
  for (size_t i = 0; i < __lurcher_heap.huge_count && i < MAX_HUGE; i++) {
    struct range slot = huge_slot(&TABLES->huge[i]);
    if (range.start < slot.end && slot.start < range.end && (found = &TABLES->huge[i])->live)
      break;
  }
  return found;
}

struct lurcher_block *__lurcher_block_at(uintptr_t address) {
  size_t offset = address - AREA_START(SMALL);
  if (offset < __lurcher_heap.top[SMALL]) {
    const struct span *span = &TABLES->spans[SMALL][offset / SPAN];
    uint32_t index = (uint32_t)(offset % SPAN - span->offset) / span->slot;
    return index < span->used ? &span->blocks[index] : NULL;
  }
  if ((offset = address - AREA_START(LARGE)) < __lurcher_heap.top[LARGE])
    return TABLES->spans[LARGE][offset / SPAN].blocks;
  return address - AREA_START(HUGE) < HUGE_AREA_SIZE
             ? huge_block_in((struct range){address, address + 1})
             : NULL;
}

bool __lurcher_map_area(int area, size_t end) {
  __lurcher_map_shadow(); // the loader may allocate before anything else has run
  size_t mapped = TABLES->mapped[area], wanted = round_up(end + SLACK, MAPPING_STEP);
  if (wanted <= mapped)
    return true;
  uintptr_t start = AREA_START(area) + mapped;
  if (wanted > AREA_SIZE ||
      UNTRAPPED(SYS_mprotect, (long)start, (long)(wanted - mapped), PROT_READ | PROT_WRITE) < 0)
    return false;
  set_shadow(start, wanted - mapped, POISON_HEAP);
  TABLES->mapped[area] = wanted;
  return true;
}

// A rewind may come at any moment, so the top moves last.
static struct span *add_spans(int area, size_t size, size_t slots, struct span content) {
  struct lurcher_heap *heap = &__lurcher_heap;
  size_t top = heap->top[area];
  if (!__lurcher_map_area(area, top + size))
    return NULL;
  content.blocks = &TABLES->blocks[heap->block_count];
  content.blocks->live = false;
  heap->block_count += slots;
  struct span *first = &TABLES->spans[area][top / SPAN];
  for (size_t i = 0; i < size / SPAN; i++)
    first[i] = content;
  __atomic_store_n(&heap->top[area], top + size, __ATOMIC_RELEASE);
  return first;
}

static char *start_of(int area, const struct span *span) {
  return (char *)AREA_START(area) + (span - TABLES->spans[area]) * SPAN;
}

// The first slots of different spans are staggered, or they would share a set of the cache.
struct lurcher_block *__lurcher_new_slot(unsigned size_class) {
  size_t slot = slot_size(size_class);
  struct lurcher_block *block;
  char *start;
  if (slot >= SPAN) {
    struct span *span = add_spans(LARGE, slot, 1, (struct span){0});
    if (!span)
      return NULL;
    block = span->blocks;
    start =
        start_of(LARGE, span) + LARGE_RED_ZONE / 2 + __lurcher_heap.block_count % 16 * CACHE_LINE;
  } else {
    struct span **current = &__lurcher_heap.classes[size_class].span;
    if (!*current || (*current)->offset + ((*current)->used + 1u) * slot > SPAN) {
      uint16_t offset = (uint16_t)(slot <= 1024 ? (2 + 9 * size_class) * CACHE_LINE : 0);
      struct span fresh = {.offset = offset, .slot = (uint16_t)slot};
      if (!(*current = add_spans(SMALL, SPAN, (SPAN - offset) / slot, fresh)))
        return NULL;
    }
    struct span *span = *current;
    block = &span->blocks[span->used];
    start = start_of(SMALL, span) + span->offset + span->used++ * slot + RED_ZONE;
  }
  *block = (struct lurcher_block){.start = start, .size_class = (uint8_t)size_class};
  return block;
}

// Addresses and records are both used in turn, so a freed block stays unmapped for long.
struct lurcher_block *__lurcher_map_huge(size_t size, size_t alignment) {
  struct lurcher_heap *heap = &__lurcher_heap;
  if (size > LARGEST_BLOCK || alignment > HUGE_AREA_SIZE / 8)
    return NULL;
  __lurcher_map_shadow();
  for (int tries = 0; tries < 2 * MAX_HUGE; tries++) {
    if (heap->top[HUGE] + size + alignment + 4 * SPAN > HUGE_AREA_SIZE)
      heap->top[HUGE] = 0;
    uintptr_t start = round_up(AREA_START(HUGE) + heap->top[HUGE] + SPAN, alignment);
    struct lurcher_block wanted = {.start = (char *)start, .size = size, .run = heap->run};
    struct range slot = huge_slot(&wanted);
    struct lurcher_block *other = huge_block_in(slot);
    struct lurcher_block *block = &TABLES->huge[heap->huge_count % MAX_HUGE];
    if (other && other->live) {
      heap->top[HUGE] = huge_slot(other).end - AREA_START(HUGE);
    } else if (block->live) {
      heap->huge_count++;
    } else {
      // Without MAP_NORESERVE, the kernel refuses what it would refuse the C library.
      if (is_error(UNTRAPPED(SYS_mmap, (long)slot.start, (long)(slot.end - slot.start),
                             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1)))
        return NULL;
      *block = wanted;
      block->live = true;
      heap->huge_count++;
      heap->top[HUGE] = slot.end - AREA_START(HUGE);
      uintptr_t tail = start + size - size % GRANULE;
      set_shadow(slot.start, SPAN, POISON_HEAP);
      set_shadow(tail, slot.end - tail, POISON_HEAP);
      __lurcher_unpoison(tail, size % GRANULE);
      return block;
    }
  }
  return NULL;
}

// To poison all of it would take long. A later use crashes instead.
void __lurcher_unmap_huge(const struct lurcher_block *block) {
  struct range slot = huge_slot(block);
  long size = (long)(slot.end - slot.start);
  UNTRAPPED(SYS_mmap, (long)slot.start, size, PROT_NONE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
  UNTRAPPED(SYS_madvise, (long)shadow_of(slot.start), size / GRANULE, MADV_DONTNEED);
}
