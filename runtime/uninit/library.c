// Stands in for the C library's allocator and readers, in instrumented code only:
// __lurcher_uninit_NAME takes the place of NAME. What a library allocates counts as defined.
#define _GNU_SOURCE
#include "uninit/uninit.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A block's size is not kept, so realloc must be able to tell its slack from what was written.
static void fill_slack(uint8_t *block, size_t size) {
  size_t usable = malloc_usable_size(block);
  if (usable > size)
    __lurcher_undefine(block + size, usable - size, 0);
}

void *__lurcher_uninit_malloc(size_t size) {
  void *block = malloc(size);
  fill_slack(block, size);
  __lurcher_fresh_block(block, 0, size, CALLER);
  return block;
}

void *__lurcher_uninit_memalign(size_t alignment, size_t size) {
  void *block = memalign(alignment, size);
  __lurcher_fresh_block(block, 0, size, CALLER);
  return block;
}

void *__lurcher_uninit_aligned_alloc(size_t alignment, size_t size) {
  void *block = aligned_alloc(alignment, size);
  __lurcher_fresh_block(block, 0, size, CALLER);
  return block;
}

int __lurcher_uninit_posix_memalign(void **block, size_t alignment, size_t size) {
  int error = posix_memalign(block, alignment, size);
  if (!error) {
    __lurcher_define(block, sizeof *block);
    __lurcher_fresh_block(*block, 0, size, CALLER);
  }
  return error;
}

void *__lurcher_uninit_calloc(size_t count, size_t size) {
  void *block = calloc(count, size);
  fill_slack(block, count * size);
  if (block)
    __lurcher_define(block, count * size);
  return block;
}

void __lurcher_uninit_free(void *block) {
  __lurcher_define(block, malloc_usable_size(block));
  free(block);
}

// The new tail starts where the program stopped writing.
static void *resize(void *old, size_t size, struct frame caller) {
  if (old && !size) {
    __lurcher_uninit_free(old);
    return NULL;
  }
  void *block = malloc(size);
  if (!block)
    return NULL;
  size_t kept = malloc_usable_size(old);
  kept -= __lurcher_unwritten_tail(old, kept);
  kept = kept < size ? kept : size;
  fill_slack(block, size);
  __lurcher_copy(block, old, kept);
  __lurcher_fresh_block(block, kept, size, caller);
  __lurcher_uninit_free(old);
  return block;
}

void *__lurcher_uninit_realloc(void *old, size_t size) { return resize(old, size, CALLER); }

void *__lurcher_uninit_reallocarray(void *old, size_t count, size_t size) {
  size_t total;
  return resize(old, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, CALLER);
}

// An input may hold any byte, the fill too. Saying what was read spares the driver the doubt.
static void note_read(void *buffer, size_t capacity, ssize_t size) {
  uint32_t origin = __lurcher_first_undefined(buffer, capacity > 0);
  if (origin)
    __lurcher_note_overwritten(origin);
  if (size > 0)
    __lurcher_define(buffer, (size_t)size);
}

ssize_t __lurcher_uninit_read(int descriptor, void *buffer, size_t capacity) {
  ssize_t size = read(descriptor, buffer, capacity);
  note_read(buffer, capacity, size);
  return size;
}

size_t __lurcher_uninit_fread(void *buffer, size_t size, size_t count, FILE *stream) {
  size_t got = fread(buffer, size, count, stream);
  note_read(buffer, size * count, (ssize_t)(size * got));
  return got;
}
