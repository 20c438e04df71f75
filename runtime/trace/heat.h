/* Bounds on hot code. Code that has made nodes or events more often than its
 * budget allows is treated as concrete, but for a run at each power of two, which
 * keeps a late bound of a long loop. */
#ifndef LURCHER_TRACE_HEAT_H
#define LURCHER_TRACE_HEAT_H

#include "trace/core.h"

enum { LEAST_BUDGET = 8, FIRST_SAMPLE = 16 };

/* The budget of one piece of code under its two innermost callers. It is null
 * while the trace is small or unbounded. */
INLINE struct lurcher_heat *lurcher_heat_of(uint64_t code, uint32_t frames) {
  if (lurcher_memory.work < lurcher_memory.free_work)
    return NULL;
  const uint32_t *sites = __lurcher_thread.sites;
  uint64_t callers = frames > 1 ? (uint64_t)sites[frames - 2] << 32 : 0;
  uint32_t tag = lurcher_hash(code, callers | (frames ? sites[frames - 1] : 0));
  struct lurcher_heat *pair = &lurcher_memory.caches->heat[tag % HEAT_CACHE & ~1u];
  if (LIKELY(pair[0].tag == tag))
    return &pair[0];
  if (pair[1].tag == tag)
    return &pair[1];
  struct lurcher_heat *cooler = &pair[pair[1].spent < pair[0].spent];
  *cooler = (struct lurcher_heat){.tag = tag};
  return cooler;
}

INLINE bool lurcher_is_hot(struct lurcher_heat *heat, const struct trace_recipe *recipe) {
  struct lurcher_memory *memory = &lurcher_memory;
  if (heat->spent < LEAST_BUDGET ||
      heat->spent * ((uint64_t)memory->ample_work + memory->work) < memory->allowance)
    return false;
  uint32_t skipped = ++heat->skipped, loss = heat->loss;
  if (skipped >= FIRST_SAMPLE && !(skipped & (skipped - 1)))
    return false;
  if (loss - 1 < TRACE_MAX_EVENTS)
    memory->events[loss - 1].operands[1]++;
  else
    heat->loss = lurcher_loss_at(LOSS_HOT, lurcher_site_of(recipe));
  return true;
}

#endif
