/* The malloc family. A block is an object, whose size may be
 * symbolic, and it starts and ends without nodes. */
#include "model.h"

#include <malloc.h>
#include <stdlib.h>

void *lurcher_new_block(void *block, lurcher_value size) {
  if (block) {
    lurcher_clear(block, size.bits);
    lurcher_add_object(block, size);
  }
  return block;
}

static lurcher_value requested(lurcher_value size) {
  lurcher_allocation(size);
  return size;
}

/* The product saturates, as calloc fails rather than wrap. */
static lurcher_value requested_array(lurcher_value count, lurcher_value size) {
  return requested(
      lurcher_ite(lurcher_binary(OP_UMULO, resized(count, WORD_BITS), resized(size, WORD_BITS)),
                  word(SIZE_MAX), size_product(count, size)));
}

void *lurcher_end_block(void *block) {
  if (block)
    lurcher_clear(block, lurcher_remove_object(block));
  return block;
}

void *MODEL(malloc)(size_t size) {
  ENTER(malloc);
  return lurcher_new_block(malloc(size), requested(ARGUMENT(0, size)));
}

void *MODEL(calloc)(size_t count, size_t size) {
  ENTER(calloc);
  return lurcher_new_block(calloc(count, size),
                           requested_array(ARGUMENT(0, count), ARGUMENT(1, size)));
}

void *MODEL(valloc)(size_t size) {
  ENTER(valloc);
  return lurcher_new_block(valloc(size), requested(ARGUMENT(0, size)));
}

void *MODEL(aligned_alloc)(size_t alignment, size_t size) {
  ENTER(aligned_alloc);
  return lurcher_new_block(aligned_alloc(alignment, size), requested(ARGUMENT(1, size)));
}

void *MODEL(memalign)(size_t alignment, size_t size) {
  ENTER(memalign);
  return lurcher_new_block(memalign(alignment, size), requested(ARGUMENT(1, size)));
}

int MODEL(posix_memalign)(void **block, size_t alignment, size_t size) {
  ENTER(posix_memalign);
  lurcher_value wanted = requested(ARGUMENT(2, size));
  int error = posix_memalign(block, alignment, size);
  if (!error) {
    lurcher_clear(block, sizeof *block);
    lurcher_new_block(*block, wanted);
  }
  return error;
}

static void *resize(void *old, lurcher_value size) {
  if (!old)
    return lurcher_new_block(malloc(size.bits), size);
  size_t old_size = lurcher_remove_object(old);
  if (!old_size) /* uninstrumented code allocated it */
    old_size = malloc_usable_size(old);
  /* Only the shadow of this address is used after the call. */
  void *volatile address = old;
  char *block = realloc(old, size.bits);
  if (!block && size.bits) {
    lurcher_add_object(address, word(old_size));
    return NULL;
  }
  size_t kept = smaller(old_size, size.bits);
  if (block == address) {
    lurcher_clear(block + kept, old_size - kept);
  } else {
    lurcher_copy(block, address, kept);
    /* A block that the kernel moved can overlap its old place. */
    if ((uintptr_t)block + kept <= (uintptr_t)address ||
        (uintptr_t)address + old_size <= (uintptr_t)block)
      lurcher_clear(address, old_size);
  }
  if (block) {
    lurcher_clear(block + kept, size.bits - kept);
    lurcher_add_object(block, size);
  }
  return block;
}

void *MODEL(realloc)(void *old, size_t size) {
  ENTER(realloc);
  return resize(old, requested(ARGUMENT(1, size)));
}

void *MODEL(reallocarray)(void *old, size_t count, size_t size) {
  ENTER(reallocarray);
  return resize(old, requested_array(ARGUMENT(1, count), ARGUMENT(2, size)));
}

void MODEL(free)(void *block) {
  ENTER(free);
  free(lurcher_end_block(block));
}
