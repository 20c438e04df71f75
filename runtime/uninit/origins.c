// Makes new variables and blocks undefined, and remembers where each was made.
#include "uninit/uninit.h"

enum {
  MOST_SITES = 1 << (32 - SITE_SHIFT),
  BUCKETS = 4096,
  // Each undefined byte costs four, so the rest of a larger object counts as defined.
  LARGEST_TRACKED = 16 << 20,
};

// Index 0 stands for no site. Threads that race may lose a link, and then make a site twice.
static struct site sites[MOST_SITES];
static uint32_t site_count = 1, buckets[BUCKETS];

uint32_t __lurcher_walk(struct frame frame, uint32_t most, struct calls *calls) {
  uint64_t hash = 0;
  for (calls->depth = 0; calls->depth < most && is_tracked(frame.resume); frame = *frame.outer) {
    calls->addresses[calls->depth++] = (uint32_t)(uintptr_t)frame.resume - 1;
    hash = (hash + (uintptr_t)frame.resume) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return (uint32_t)hash;
}

static uint32_t find_site(struct frame caller, uint8_t region, size_t size) {
  struct calls calls;
  uint32_t hash = __lurcher_walk(caller, region == LURCHER_HEAP ? DEEPEST : 1, &calls);
  uint32_t *bucket = &buckets[hash % BUCKETS], first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
  for (uint32_t index = first; index; index = sites[index].next)
    if (sites[index].hash == hash)
      return index;
  if (!calls.depth || site_count >= MOST_SITES)
    return 0;
  uint32_t index = __atomic_fetch_add(&site_count, 1, __ATOMIC_RELAXED);
  if (index >= MOST_SITES)
    return 0;
  sites[index] =
      (struct site){.hash = hash, .next = first, .size = size, .region = region, .calls = calls};
  __atomic_store_n(bucket, index, __ATOMIC_RELEASE);
  return index;
}

// Returns the origin of a new object's first byte, or 0.
static uint32_t new_origin(struct frame caller, uint8_t region, size_t size) {
  uint32_t index = find_site(caller, region, size);
  if (!index)
    return 0;
  struct site *site = &sites[index];
  uint32_t room = size < POSITIONS ? (uint32_t)(size + 3) & ~3u : POSITIONS;
  uint32_t position = site->end;
  if (position + room > POSITIONS)
    position = 0;
  site->varies |= site->size != size;
  site->size = size;
  site->latest = position;
  site->end = position + room;
  return index << SITE_SHIFT | position;
}

static void make_fresh(uint8_t *object, size_t offset, size_t size, uint32_t origin) {
  size_t end = size < LARGEST_TRACKED ? size : LARGEST_TRACKED;
  if (!origin || end < offset)
    end = offset;
  uint32_t position = (uint32_t)((origin + (offset & ~(size_t)3)) % POSITIONS);
  if (offset < end)
    __lurcher_undefine(object + offset, end - offset, (origin & -POSITIONS) | position);
  if (end < size)
    __lurcher_define(object + end, size - end);
}

void __lurcher_fresh_block(void *block, size_t offset, size_t size, struct frame caller) {
  if (block && offset < size)
    make_fresh(block, offset, size, new_origin(caller, LURCHER_HEAP, size));
}

// Instrumented code calls this where the life of an array or a structure begins.
void __lurcher_fresh_variable(void *variable, uint64_t size) {
  make_fresh(variable, 0, size, new_origin(CALLER, LURCHER_STACK, size));
}

// Gives the first value of a variable that may live in a register. The number only
// keeps the optimiser from merging two calls.
uint64_t __lurcher_fresh_value(uint64_t size, uint64_t number) {
  (void)number;
  __lurcher_context.result_origin = new_origin(CALLER, LURCHER_STACK, size);
  __lurcher_context.result[0] = UINT64_MAX;
  return __lurcher_fill * 0x0101010101010101;
}

const struct site *__lurcher_site_of(uint32_t origin) {
  return origin >> SITE_SHIFT ? &sites[origin >> SITE_SHIFT] : NULL;
}

static void publish(const struct site *site) {
  __lurcher_shared->uses.overwritten[site->hash % LURCHER_SITE_MARKS] = 1;
}

void __lurcher_note_overwritten(uint32_t origin) {
  struct site *site = &sites[origin >> SITE_SHIFT];
  if (site->overwritten)
    return;
  site->overwritten = true;
  if (__lurcher_shared)
    publish(site);
}

void __lurcher_publish_overwritten(void) {
  for (uint32_t index = 1; index < site_count && index < MOST_SITES; index++)
    if (sites[index].overwritten)
      publish(&sites[index]);
}
