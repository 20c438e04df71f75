// The C library's allocator, for a program that has none of its own. The library and all
// other code in the process use these too.
#define _GNU_SOURCE
#include "memory/heap.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

static size_t product(size_t count, size_t size) {
  size_t total;
  return __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total;
}

void *malloc(size_t size) { return __lurcher_allocate(size, 1, BY_MALLOC, CALLER); }

void *calloc(size_t count, size_t size) {
  return __lurcher_allocate_zeroed(product(count, size), CALLER);
}

void *realloc(void *pointer, size_t size) { return __lurcher_reallocate(pointer, size, CALLER); }

void *reallocarray(void *pointer, size_t count, size_t size) {
  return __lurcher_reallocate(pointer, product(count, size), CALLER);
}

void free(void *pointer) { __lurcher_release(pointer, 0, BY_MALLOC, CALLER); }

// As in glibc, an alignment is raised to a power of two.
static void *allocate_aligned(size_t alignment, size_t size, struct call call) {
  size_t power = 1;
  while (power < alignment && power <= SIZE_MAX / 2)
    power *= 2;
  return __lurcher_allocate(size, power, BY_MALLOC, call);
}

void *memalign(size_t alignment, size_t size) { return allocate_aligned(alignment, size, CALLER); }

void *aligned_alloc(size_t alignment, size_t size) {
  return allocate_aligned(alignment, size, CALLER);
}

void *valloc(size_t size) { return allocate_aligned(LURCHER_PAGE, size, CALLER); }

void *pvalloc(size_t size) {
  size_t whole = whole_pages(size + !size);
  return allocate_aligned(LURCHER_PAGE, whole < size ? SIZE_MAX : whole, CALLER);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1))
    return EINVAL;
  void *block = allocate_aligned(alignment, size, CALLER);
  if (block)
    *result = block;
  return block ? 0 : ENOMEM;
}

size_t malloc_usable_size(void *pointer) {
  const struct lurcher_block *block = __lurcher_block_at((uintptr_t)pointer);
  if (block || !pointer || !__lurcher_is_plain)
    return block ? block->size : 0;
  // glibc has no other name for its own function. A chunk's size comes before it.
  enum { IS_MAPPED = 2, FLAGS = 7 };
  size_t header = ((size_t *)pointer)[-1];
  return (header & ~(size_t)FLAGS) - (header & IS_MAPPED ? 2 : 1) * sizeof header;
}
