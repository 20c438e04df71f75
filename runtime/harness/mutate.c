// The plain mutation that a harness's LLVMFuzzerCustomMutator may call on the
// parts of its input.
#include "server/server.h"

#include <string.h>

static uint64_t state;

static size_t below(size_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (size_t)((state >> 32) * limit >> 32);
}

static size_t block_size(size_t limit) {
  size_t bound = (size_t)1 << below(7);
  return 1 + below(limit < bound ? limit : bound);
}

static size_t insert(uint8_t *data, size_t size, size_t capacity) {
  size_t at = below(size + 1), added = block_size(capacity - size);
  memmove(data + at + added, data + at, size - at);
  if (size && below(2)) // otherwise the bytes that were there are repeated
    return size + added;
  for (size_t i = 0; i < added; i++)
    data[at + i] = (uint8_t)below(256);
  return size + added;
}

static size_t edit(uint8_t *data, size_t size, size_t capacity) {
  if (size < capacity && (size == 0 || below(6) == 0))
    return insert(data, size, capacity);
  size_t at = below(size), block = block_size(size - at);
  switch (below(7)) {
  case 0:
    data[at] ^= (uint8_t)(1 << below(8));
    break;
  case 1:
    data[at] += (uint8_t)(below(33) - 16);
    break;
  case 2:
    memset(data + at, "\x00\xff\x7f\x80\x01"[below(5)], block < 8 ? block : 8);
    break;
  case 3:
    memmove(data + at, data + below(size - block + 1), block);
    break;
  case 4:
    if (block == size)
      break;
    memmove(data + at, data + at + block, size - at - block);
    return size - block;
  default:
    data[at] = (uint8_t)below(256);
  }
  return size;
}

__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) {
  if (capacity == 0)
    return 0;
  if (__lurcher_shared)
    state += current_slot()->seed;
  size = size < capacity ? size : capacity;
  for (size_t edits = 1 + below(3); edits > 0; edits--)
    size = edit(data, size, capacity);
  return size;
}
