// Gives ASan's live blocks the records that a search for leaks works on.
#include "sanitize/sanitize.h"

static struct lurcher_block **by_address;
static size_t count;

// Of two allocations at one address, the later comes first.
static bool precedes(const struct lurcher_block *a, const struct lurcher_block *b) {
  return a->start != b->start ? a->start < b->start : a > b;
}

// Heapsort, since qsort allocates.
static void sort(struct lurcher_block **blocks, size_t size) {
  for (size_t unordered = size / 2; size > 1;) {
    size_t hole = unordered ? --unordered : --size;
    struct lurcher_block *moved = blocks[hole];
    if (hole == size) {
      blocks[hole] = blocks[0];
      hole = 0;
    }
    for (size_t child; (child = 2 * hole + 1) < size; hole = child) {
      child += child + 1 < size && precedes(blocks[child], blocks[child + 1]);
      if (!precedes(moved, blocks[child]))
        break;
      blocks[hole] = blocks[child];
    }
    blocks[hole] = moved;
  }
}

struct lurcher_block *__lurcher_block_at(uintptr_t address) {
  struct lurcher_block **block = by_address;
  for (size_t left = count; left > 1; left -= left / 2)
    block += (uintptr_t)block[left / 2]->start <= address ? left / 2 : 0;
  return *block;
}

bool __lurcher_list_blocks(struct leak_search *search, struct range *own,
                           struct lurcher_block **newest) {
  const struct allocations *all = &__lurcher_allocations;
  size_t most = all->count, owned = 0;
  size_t size = (most + 1) * (sizeof(struct lurcher_block) + 2 * sizeof *by_address);
  struct lurcher_block *blocks = all->incomplete || most > MAX_ALLOCATIONS ? NULL : reserve(size);
  if (!blocks)
    return false;
  *own = (struct range){(uintptr_t)blocks, (uintptr_t)blocks + size};
  by_address = (struct lurcher_block **)(blocks + most);
  search->pending = by_address + most;
  search->most_pending = most;
  for (size_t i = 0; i < most; i++) {
    char *start = (char *)all->starts[i];
    if (start && __sanitizer_get_ownership(start)) {
      blocks[owned] =
          (struct lurcher_block){.start = start, .size = __sanitizer_get_allocated_size(start)};
      by_address[owned] = &blocks[owned];
      owned++;
    }
  }
  sort(by_address, owned);
  for (size_t i = 0; i < owned; i++)
    if ((by_address[i]->live = count == 0 || by_address[i]->start != by_address[count - 1]->start))
      by_address[count++] = by_address[i];
  *newest = NULL;
  for (struct lurcher_block *block = blocks; block < blocks + owned; block++) {
    if (!block->live)
      continue;
    if ((block->older = *newest))
      block->older->newer = block;
    *newest = block;
  }
  if (count) {
    const struct lurcher_block *last = by_address[count - 1];
    search->heap =
        (struct range){(uintptr_t)by_address[0]->start, (uintptr_t)last->start + last->size + 1};
  }
  return true;
}
