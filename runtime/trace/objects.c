/* The bounds of heap, stack and global objects. They only aim the solver, so a
 * missing or stale entry costs a goal, and never gives a false finding. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/mman.h>

#include "trace/core.h"

/* The program's arrays and structures, listed by the pass. */
extern struct lurcher_object __lurcher_globals[];
extern const uint32_t __lurcher_global_count;

/* A heap object is filed under the granule where it starts, on the level whose
 * granules are a little smaller than it is. So two objects rarely share an
 * entry, adding one takes no lock, and a search looks back over few granules. */
enum { LEVELS = 6, LEVEL_BITS = 5, REACH = 1 << LEVEL_BITS, ENTRIES = 1 << 20 };
static struct lurcher_object *heap;
static uint8_t levels_in_use;
bool __lurcher_sized_objects;
THREAD_LOCAL uint32_t lurcher_allocation_size;

enum { STACK_OBJECTS = 128 };
static THREAD_LOCAL struct {
  unsigned count;
  struct lurcher_object objects[STACK_OBJECTS];
} stack;

static inline unsigned granule_bits(unsigned level) { return LEVEL_BITS * (level + 1); }

/* The upper levels have few entries, and lie together to share pages. */
static inline struct lurcher_object *entry(unsigned level, uintptr_t granule) {
  static const uint32_t entries[LEVELS] = {ENTRIES, 1 << 16, 1 << 12, 128, 64, 64};
  static const uint32_t first[LEVELS] = {
      (1 << 16) + (1 << 12) + 256, (1 << 12) + 256, 256, 128, 64, 0};
  return &heap[first[level] + (granule & (entries[level] - 1))];
}

static int by_start(const void *a, const void *b) {
  const struct lurcher_object *x = a, *y = b;
  return (x->start > y->start) - (x->start < y->start);
}

bool lurcher_prepare_objects(void) {
  heap = mmap(NULL, 2 * ENTRIES * sizeof *heap, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (heap == MAP_FAILED)
    return false;
  madvise(heap, 2 * ENTRIES * sizeof *heap, MADV_NOHUGEPAGE);
  return true;
}

void lurcher_sort_globals(void) {
  qsort(__lurcher_globals, __lurcher_global_count, sizeof *__lurcher_globals, by_start);
}

/* An access at a fixed place leaves an object that can shrink. Watching every byte
 * would slow all use of it, so only its header and its end are watched. */
static void watch_ends(const char *start, size_t size) {
  enum { HEAD = 64, TAIL = 8 };
  __lurcher_sized_objects = true;
  lurcher_watch(start, size < HEAD ? size : HEAD);
  if (size > HEAD)
    lurcher_watch(start + size - TAIL, TAIL);
}

void lurcher_add_object(const void *start, lurcher_value size) {
  if (!heap || !start || size.bits > UINT32_MAX)
    return;
  unsigned level = 0;
  while (size.bits > (uint64_t)REACH << granule_bits(level))
    level++;
  levels_in_use |= 1 << level;
  if (size.node)
    watch_ends(start, size.bits);
  *entry(level, (uintptr_t)start >> granule_bits(level)) =
      (struct lurcher_object){(uintptr_t)start, size.bits, lurcher_unary(OP_ZEXT, size, 64).node};
}

size_t lurcher_remove_object(const void *start) {
  for (unsigned level = 0; start && level < LEVELS; level++) {
    if (!(levels_in_use >> level & 1))
      continue;
    struct lurcher_object *object = entry(level, (uintptr_t)start >> granule_bits(level));
    if (object->start == (uintptr_t)start) {
      object->start = 0;
      return object->size;
    }
  }
  return 0;
}

/* Instrumented code calls this for each array of a new frame. Objects below
 * `top` are dead: it is the frame's top for the first array, and else 0. */
void __lurcher_stack_object(uintptr_t top, uintptr_t start, uint64_t size) {
  while (stack.count && stack.objects[stack.count - 1].start < top)
    stack.count--;
  if (stack.count >= STACK_OBJECTS || size > UINT32_MAX)
    return;
  /* Only an array of variable length ends at `top`. */
  uint32_t node = top == start + size ? lurcher_allocation_size : 0;
  if (node && lurcher_memory.nodes[node].value == size)
    watch_ends((const char *)start, size);
  else
    node = 0;
  lurcher_allocation_size = 0;
  stack.objects[stack.count++] = (struct lurcher_object){start, size, node};
}

static inline bool holds(const struct lurcher_object *object, uintptr_t address) {
  return address - object->start < object->size;
}

static const struct lurcher_object *find_global(uintptr_t address) {
  const struct lurcher_object *low = __lurcher_globals;
  size_t count = __lurcher_global_count;
  if (count == 0 || address >= low[count - 1].start + low[count - 1].size)
    return NULL;
  for (; count > 1; count -= count / 2)
    if (low[count / 2].start <= address)
      low += count / 2;
  return holds(low, address) ? low : NULL;
}

static const struct lurcher_object *find_on_stack(uintptr_t address) {
  if (address > (uintptr_t)__builtin_frame_address(0))
    for (unsigned i = stack.count; i-- > 0;)
      if (holds(&stack.objects[i], address))
        return &stack.objects[i];
  return NULL;
}

static const struct lurcher_object *find_on_heap(uintptr_t address) {
  for (unsigned level = 0; level < LEVELS; level++) {
    if (!(levels_in_use >> level & 1))
      continue;
    uintptr_t granule = address >> granule_bits(level);
    for (unsigned back = 0; back <= REACH; back++) {
      const struct lurcher_object *object = entry(level, granule - back);
      if (object->start && (holds(object, address) || object->start == address))
        return object;
    }
  }
  return NULL;
}

bool lurcher_find_object(uintptr_t address, struct lurcher_object *found) {
  /* One piece of code mostly stays with one object. A stack's entries are not kept,
   * since nothing marks them when they die. */
  enum { RECENT = 64 };
  static THREAD_LOCAL const struct lurcher_object *recent[RECENT];
  const struct lurcher_object **last = &recent[lurcher_site() % RECENT], *object = *last;
  if (!object || !object->start || !holds(object, address)) {
    object = find_on_stack(address);
    if (!object && !(object = *last = find_global(address)) &&
        !(object = *last = find_on_heap(address)))
      return false;
  }
  *found = *object;
  return true;
}
