// Follows pointers from block to block. Any aligned word may be one.
#include "leaks/leaks.h"

// A pointer into the middle counts. C++ points to an array of no objects past its length.
static inline struct lurcher_block *pointee(const struct leak_search *search, uintptr_t word) {
  struct lurcher_block *block = holds(search->heap, word) ? __lurcher_block_at(word) : NULL;
  if (!block || !block->live)
    return NULL;
  size_t offset = word - (uintptr_t)block->start;
  bool is_empty_array =
      offset == sizeof(size_t) && offset == block->size && *(const size_t *)block->start == 0;
  return offset == 0 || offset < block->size || is_empty_array ? block : NULL;
}

struct spread {
  const struct leak_search *search;
  enum mark mark;
  size_t pending;
  uint64_t bytes, blocks;
};

static inline uintptr_t follow(void *data, struct range words) {
  struct spread *spread = data;
  const struct leak_search *search = spread->search;
  for (uintptr_t at = words.start; at + sizeof at <= words.end; at += sizeof at) {
    struct lurcher_block *block = pointee(search, *(const uintptr_t *)at);
    if (block && block->mark < spread->mark && spread->pending < search->most_pending) {
      block->mark = spread->mark;
      search->pending[spread->pending++] = block;
    }
  }
  return 0;
}

// Raises the mark of a block, and of all that it leads to.
static struct spread spread_from(const struct leak_search *search, struct lurcher_block *block,
                                 enum mark mark) {
  enum { MAY_BE_UNTOUCHED = 64 << 10 };
  struct spread spread = {.search = search, .mark = mark};
  for (block->mark = mark;; block = search->pending[--spread.pending]) {
    spread.bytes += block->size;
    spread.blocks++;
    struct range words = {(uintptr_t)block->start, (uintptr_t)block->start + block->size};
    if (block->size < MAY_BE_UNTOUCHED)
      follow(&spread, words);
    else
      __lurcher_visit_pages(search, words, follow, &spread);
    if (!spread.pending)
      return spread;
  }
}

void __lurcher_reach_from(const struct leak_search *search, struct range words) {
  for (uintptr_t at = words.start; at + sizeof at <= words.end; at += sizeof at) {
    struct lurcher_block *block = pointee(search, *(const uintptr_t *)at);
    if (block && block->mark != REACHED && !pointee(search, at) &&
        !(search->is_stale && search->is_stale(at)))
      spread_from(search, block, REACHED);
  }
}

// Each block that starts a spread may lead to those that started one before, and to no
// later one. So in reverse order, one that is not yet counted has none that leads to it.
void __lurcher_find_lost(const struct leak_search *search, struct lurcher_block *newest,
                         void (*found)(const struct lurcher_block *, uint64_t bytes,
                                       uint64_t blocks)) {
  struct lurcher_block *oldest = NULL;
  for (struct lurcher_block *block = newest; block; block = block->older)
    oldest = block->mark == UNREACHED ? block : oldest;
  if (!oldest)
    return;
  for (struct lurcher_block *block = oldest; block; block = block->newer) {
    if (block->mark == UNREACHED) {
      spread_from(search, block, LOST);
      block->mark = LOST_FIRST;
    }
  }
  for (struct lurcher_block *block = newest; block != oldest->older; block = block->older) {
    if (block->mark == LOST_FIRST) {
      struct spread lost = spread_from(search, block, COUNTED);
      found(block, lost.bytes, lost.blocks);
    }
  }
}
