// Hands out blocks and takes them back.
#define _GNU_SOURCE
#include "memory/heap.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

// Only newer versions of glibc have this.
__attribute__((weak)) extern char __libc_single_threaded;

void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *pointer, size_t size);
void __libc_free(void *pointer);

enum {
  // The bytes of each size that wait in quarantine. Few wait beyond the run that freed
  // them, so that the next finds its blocks in the cache.
  KEPT_IN_RUN = 2 << 20,
  KEPT_AFTER_RUN = 16 << 10,
  // A fresh block starts as under ASan, so a run takes the same path in both programs.
  FILL = 0xbe,
  MOST_FILLED = 4096,
  // realloc moves a block, which shows stale pointers, until that gets dear.
  MOST_MOVES = 32,
  // Mapped before the fork point, so that most children need not.
  FIRST_MAPPING = 512 << 10,
};

// Follows each block, and shows at its free that unchecked code has written past it.
static const uint64_t canary = 0xc3a596e1d287b4f5;

struct lurcher_heap __lurcher_heap;
static bool locked;

void __lurcher_heap_lock(void) {
  if (&__libc_single_threaded && __libc_single_threaded)
    return;
  while (__atomic_exchange_n(&locked, true, __ATOMIC_ACQUIRE))
    SYS(SYS_sched_yield);
}

void __lurcher_heap_unlock(void) { __atomic_store_n(&locked, false, __ATOMIC_RELEASE); }

void __lurcher_heap_start(void) {
  __lurcher_map_area(SMALL, FIRST_MAPPING);
  __lurcher_map_area(LARGE, FIRST_MAPPING);
  pthread_atfork(__lurcher_heap_lock, __lurcher_heap_unlock, __lurcher_heap_unlock);
}

void __lurcher_heap_begin_run(void) {
  __lurcher_heap_lock();
  __lurcher_heap.run++;
  __lurcher_heap.live_in_run = 0;
  __lurcher_heap_unlock();
}

// The red zone grows with the block, and so with its elements.
static unsigned class_of(size_t size, size_t alignment) {
  size_t need = size + size / 8 + 2 * RED_ZONE + (alignment > RED_ZONE ? alignment + STRETCH : 0);
  if (need <= slot_size(0))
    return 0;
  if (need > SPAN / 2)
    need = round_up(need + LARGE_RED_ZONE, SPAN);
  unsigned power = 63 - (unsigned)__builtin_clzll(need - 1);
  return 2 * (power - 6) + ((need - 1) >> (power - 1) & 1) + 1;
}

static void end_quarantine(struct size_class *freed, size_t slot) {
  for (struct lurcher_block *block; (block = freed->oldest);) {
    if (freed->waiting <= slot + (block->run == __lurcher_heap.run ? KEPT_IN_RUN : KEPT_AFTER_RUN))
      return;
    freed->oldest = block->newer;
    freed->waiting -= slot;
    block->newer = freed->spare;
    freed->spare = block;
  }
}

static inline struct lurcher_block *reuse_slot(unsigned size_class) {
  struct size_class *freed = &__lurcher_heap.classes[size_class];
  if (!freed->spare)
    end_quarantine(freed, slot_size(size_class));
  struct lurcher_block *block = freed->spare;
  if (block)
    freed->spare = block->newer;
  return block;
}

static void quarantine(struct lurcher_block *block) {
  struct size_class *freed = &__lurcher_heap.classes[block->size_class];
  block->newer = NULL;
  *(freed->oldest ? &freed->latest->newer : &freed->oldest) = block;
  freed->latest = block;
  freed->waiting += slot_size(block->size_class);
}

static void open_block(const struct lurcher_block *block) {
  size_t rest = block->size % STRETCH, shift = rest / GRANULE * 8;
  uint64_t tail = EVERY_BYTE * (uint8_t)POISON_HEAP << shift;
  if (rest % GRANULE)
    tail = tail << 8 | (uint64_t)(rest % GRANULE) << shift;
  set_stretches((uintptr_t)block->start, block->size / STRETCH, 0);
  memcpy(shadow_of((uintptr_t)block->start + block->size - rest), &tail, sizeof tail);
}

static void *add_canary(const struct lurcher_block *block) {
  memcpy(block->start + block->size, &canary, sizeof canary);
  return block->start;
}

// Sets fresh if the block's memory was never used.
__attribute__((always_inline)) static inline struct lurcher_block *
take(size_t size, size_t alignment, uint8_t family, struct call call, bool *fresh) {
  struct lurcher_heap *heap = &__lurcher_heap;
  struct lurcher_block *block;
  size += !size; // as under ASan
  if (size >= LEAST_LIMIT && __lurcher_runner &&
      size >= __lurcher_shared->control.allocation_limit && !run_misused_memory())
    __lurcher_suspect(LURCHER_HUGE_ALLOCATION, site_of(call), 0);
  __lurcher_heap_lock();
  if (size >= LEAST_HUGE || alignment >= LEAST_HUGE / 4) {
    block = __lurcher_map_huge(size, alignment);
    *fresh = true;
  } else {
    unsigned size_class = class_of(size, alignment);
    struct lurcher_block *used = reuse_slot(size_class);
    *fresh = !used && slot_size(size_class) >= SPAN;
    if ((block = used ? used : __lurcher_new_slot(size_class))) {
      char *first = block->start - block->padding;
      block->start = (char *)round_up((uintptr_t)first, alignment);
      block->padding = (uint32_t)(block->start - first);
      block->size = size;
      block->live = true;
      open_block(block);
    }
  }
  if (block) {
    block->site = site_of(call);
    block->run = heap->run;
    block->family = family;
    block->moves = block->mark = 0;
    block->newer = NULL;
    if ((block->older = heap->newest))
      block->older->newer = block;
    heap->newest = block;
    heap->live_in_run++;
  } else {
    errno = ENOMEM;
  }
  __lurcher_heap_unlock();
  return block;
}

void *__lurcher_allocate(size_t size, size_t alignment, uint8_t family, struct call call) {
  if (__lurcher_is_plain)
    return alignment > RED_ZONE ? __libc_memalign(alignment, size) : __libc_malloc(size);
  struct lurcher_block *block = take(size, alignment, family, call, &(bool){0});
  if (!block)
    return NULL;
  if (size <= 2 * RED_ZONE) // every slot has room for that
    memset(block->start, FILL, 2 * RED_ZONE);
  else
    memset(block->start, FILL, size < MOST_FILLED ? size : MOST_FILLED);
  return add_canary(block);
}

void *__lurcher_allocate_zeroed(size_t size, struct call call) {
  if (__lurcher_is_plain)
    return __libc_calloc(1, size);
  bool fresh;
  struct lurcher_block *block = take(size, 1, BY_MALLOC, call, &fresh);
  // A bad write may have reached memory that was never handed out.
  if (block && !is_huge(block) && (!fresh || __lurcher_heap.last_bad_run))
    memset(block->start, 0, size);
  return block ? add_canary(block) : NULL;
}

static struct lurcher_block *live_block(const void *pointer) {
  struct lurcher_block *block = __lurcher_block_at((uintptr_t)pointer);
  return block && block->live && block->start == pointer ? block : NULL;
}

void __lurcher_set_site(const void *pointer, struct call call) {
  struct lurcher_block *block = live_block(pointer);
  if (block)
    block->site = site_of(call);
}

// A block that has lived through a bad access may have been hit by that.
static void check_canary(const struct lurcher_block *block, struct call call) {
  if (__builtin_memcmp(block->start + block->size, &canary, sizeof canary) != 0 &&
      __lurcher_heap.last_bad_run <= block->run)
    __lurcher_bad_access(block->start + block->size, call);
}

static void give_back(struct lurcher_block *block, struct call call) {
  struct lurcher_heap *heap = &__lurcher_heap;
  if (block->older)
    block->older->newer = block->newer;
  *(block->newer ? &block->newer->older : &heap->newest) = block->older;
  heap->live_in_run -= block->run == heap->run;
  if (is_huge(block)) {
    if (block->run != heap->run)
      __lurcher_rewind_refuse(SYS_munmap);
    __lurcher_unmap_huge(block);
  } else {
    poison_block(block);
    quarantine(block);
  }
  block->run = heap->run;
  block->freed_site = site_of(call);
  block->live = false;
}

void __lurcher_release(void *pointer, size_t size, uint8_t family, struct call call) {
  if (!pointer)
    return;
  if (__lurcher_is_plain && !__lurcher_memory_owns((uintptr_t)pointer))
    return __libc_free(pointer);
  __lurcher_heap_lock();
  struct lurcher_block *block = live_block(pointer);
  if (!block || block->family != family || (size && size != block->size))
    __lurcher_bad_access(pointer, call);
  if (block) {
    check_canary(block, call);
    give_back(block, call);
  }
  __lurcher_heap_unlock();
}

static bool resize_in_place(struct lurcher_block *block, size_t size, struct call call) {
  if (block->moves < MOST_MOVES || is_huge(block) || size >= LEAST_HUGE || block->padding ||
      class_of(size, 1) != block->size_class || __lurcher_is_plain)
    return false;
  check_canary(block, call);
  size_t kept = (size < block->size ? size : block->size) / GRANULE * GRANULE;
  uintptr_t rest = (uintptr_t)block->start + kept;
  set_shadow(rest, block->size - kept + GRANULE - 1, POISON_HEAP);
  block->size = size;
  __lurcher_unpoison(rest, size - kept);
  add_canary(block);
  return true;
}

void *__lurcher_reallocate(void *pointer, size_t size, struct call call) {
  if (__lurcher_is_plain && !__lurcher_memory_owns((uintptr_t)pointer))
    return __libc_realloc(pointer, size);
  struct lurcher_block *old = live_block(pointer);
  if (old && size && resize_in_place(old, size, call))
    return pointer;
  void *moved = NULL;
  if ((size || !pointer) && !(moved = __lurcher_allocate(size, 1, BY_MALLOC, call)))
    return NULL;
  if (old && moved) {
    memcpy(moved, pointer, size < old->size ? size : old->size);
    if (!__lurcher_is_plain)
      live_block(moved)->moves = old->moves + (old->moves < MOST_MOVES);
  }
  __lurcher_release(pointer, 0, BY_MALLOC, call);
  return moved;
}
