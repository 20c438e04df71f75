/* Bounds on hot code. Code that has made nodes or events more often than its
 * budget allows is treated as concrete, but for a run at each power of two. */
#include "trace/core.h"

struct lurcher_heat {
  uint32_t tag;
  uint32_t count;
};

enum {
  ENTRIES = 1 << 12,
  /* A trace with less work than this is left whole. */
  FREE_WORK = 1 << 12,
  /* The budget halves each time the work passes this and doubles. */
  AMPLE_WORK = 1 << 15,
  LEAST_BUDGET = 8,
};

static struct lurcher_heat table[ENTRIES];

struct lurcher_heat *lurcher_heat_of(uint64_t code, uint32_t frames) {
  if (lurcher_memory.work < FREE_WORK || !lurcher_memory.hot_limit)
    return NULL;
  const uint32_t *sites = __lurcher_thread.sites;
  uint64_t callers = frames > 1 ? (uint64_t)sites[frames - 2] << 32 : 0;
  uint32_t tag = lurcher_hash(code, callers | (frames ? sites[frames - 1] : 0));
  struct lurcher_heat *pair = &table[tag % ENTRIES & ~1u];
  if (LIKELY(pair[0].tag == tag))
    return &pair[0];
  if (pair[1].tag == tag)
    return &pair[1];
  struct lurcher_heat *cooler = &pair[pair[1].count < pair[0].count];
  *cooler = (struct lurcher_heat){tag, 0};
  return cooler;
}

bool lurcher_is_hot(struct lurcher_heat *heat) {
  if (heat->count < LEAST_BUDGET)
    return false;
  unsigned halvings = 63 - __builtin_clzll((uint64_t)(lurcher_memory.work / AMPLE_WORK) << 1 | 1);
  if (heat->count < lurcher_memory.hot_limit >> halvings || !(heat->count & (heat->count - 1)))
    return false;
  heat->count++;
  lurcher_loss(LOSS_HOT);
  return true;
}

void lurcher_warm(struct lurcher_heat *heat) { heat->count++; }
