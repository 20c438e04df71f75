// Follows pointers from block to block. Any aligned word may be one.
#include "leaks/leaks.h"

enum state { UNREACHED, REACHED, LOST, COUNTED };

// This and the arrays that follow it are in one mapping, which is no root.
static struct graph {
  const struct leak_search *search;
  struct block *blocks; // by address
  struct block *lost;   // copies, by age
  uint32_t *pending;    // indexes of the blocks whose words have yet to be followed
  size_t count, pending_count;
  struct span heap;
} *graph;

static bool is_lower(const struct block *a, const struct block *b) {
  return a->start != b->start ? a->start < b->start : a->age < b->age;
}

static bool is_older(const struct block *a, const struct block *b) { return a->age > b->age; }

// Heapsort, since qsort allocates.
__attribute__((always_inline)) static inline void sort(struct block *blocks, size_t count,
                                                       bool (*precedes)(const struct block *,
                                                                        const struct block *)) {
  for (size_t unordered = count / 2; count > 1;) {
    size_t hole = unordered ? --unordered : --count;
    struct block moved = blocks[hole];
    if (hole == count) {
      blocks[hole] = blocks[0];
      hole = 0;
    }
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
      child += child + 1 < count && precedes(&blocks[child], &blocks[child + 1]);
      if (!precedes(&moved, &blocks[child]))
        break;
      blocks[hole] = blocks[child];
    }
    blocks[hole] = moved;
  }
}

void __lurcher_add_block(uintptr_t start, size_t size, uint32_t age) {
  if (graph->count < graph->search->most_blocks)
    graph->blocks[graph->count++] = (struct block){start, size, age, UNREACHED};
}

static void index_blocks(void) {
  struct block *blocks = graph->blocks;
  size_t count = 1;
  sort(blocks, graph->count, is_lower);
  for (size_t i = 1; i < graph->count; i++)
    if (blocks[i].start != blocks[count - 1].start)
      blocks[count++] = blocks[i];
  graph->count = count;
  graph->heap = (struct span){blocks->start, blocks[count - 1].start + blocks[count - 1].size + 1};
}

// A pointer into the middle counts. C++ points to an array of no objects past its length.
static inline struct block *block_at(uintptr_t address) {
  if (!holds(graph->heap, address))
    return NULL;
  struct block *block = graph->blocks;
  for (size_t count = graph->count; count > 1; count -= count / 2)
    block += block[count / 2].start <= address ? count / 2 : 0;
  size_t offset = address - block->start;
  bool is_empty_array =
      offset == sizeof(size_t) && offset == block->size && *(const size_t *)block->start == 0;
  return offset == 0 || offset < block->size || is_empty_array ? block : NULL;
}

struct totals {
  uint64_t bytes, blocks;
};

// Gives a new state to a block, and to all in its old state that it leads to.
static struct totals spread(struct block *first, enum state state) {
  struct totals totals = {0};
  uint32_t old = first->state;
  first->state = state;
  for (const struct block *from = first;;) {
    totals.bytes += from->size;
    totals.blocks++;
    for (size_t i = 0; i < from->size / sizeof(uintptr_t); i++) {
      struct block *to = block_at(((const uintptr_t *)from->start)[i]);
      if (to && to->state == old) {
        to->state = state;
        graph->pending[graph->pending_count++] = (uint32_t)(to - graph->blocks);
      }
    }
    if (!graph->pending_count)
      return totals;
    from = &graph->blocks[graph->pending[--graph->pending_count]];
  }
}

void __lurcher_reach_from(struct span words) {
  const struct leak_search *search = graph->search;
  for (uintptr_t at = words.start; at < words.end; at += sizeof(uintptr_t)) {
    struct block *block = block_at(*(const uintptr_t *)at);
    if (block && block->state == UNREACHED && !block_at(at) &&
        !(search->is_stale && search->is_stale(at)))
      spread(block, REACHED);
  }
}

// Each block that starts a spread may lead to those that started one before, and to no
// later one. So in reverse order, one that is not yet counted has none that leads to it.
static void report_lost(void) {
  size_t count = 0, starts = 0;
  for (size_t i = 0; i < graph->count; i++)
    if (graph->blocks[i].state == UNREACHED)
      graph->lost[count++] = graph->blocks[i];
  sort(graph->lost, count, is_older);
  for (size_t i = 0; i < count; i++) {
    struct block *block = block_at(graph->lost[i].start);
    if (block->state == UNREACHED) {
      spread(block, LOST);
      graph->lost[starts++] = *block;
    }
  }
  while (starts) {
    struct block *block = block_at(graph->lost[--starts].start);
    if (block->state == LOST) {
      struct totals totals = spread(block, COUNTED);
      graph->search->found(block, totals.bytes, totals.blocks);
    }
  }
}

bool __lurcher_find_leaks(const struct leak_search *search) {
  size_t most = search->most_blocks;
  size_t size = sizeof *graph + most * (2 * sizeof(struct block) + sizeof(uint32_t));
  if (!(graph = reserve(size)))
    return false;
  graph->search = search;
  graph->blocks = (struct block *)(graph + 1);
  graph->lost = graph->blocks + most;
  graph->pending = (uint32_t *)(graph->lost + most);
  search->list();
  bool made = true;
  if (graph->count) {
    index_blocks();
    made = __lurcher_reach_from_roots(search,
                                      (struct span){(uintptr_t)graph, (uintptr_t)graph + size});
    if (made)
      report_lost();
  }
  SYS(SYS_munmap, graph, size);
  return made;
}
