/* Events, their calling contexts, and the count of losses. */
#include "trace/heat.h"

/* The branch that stands for every condition of a native model. */
extern const uint32_t __lurcher_model_branch;

/* The contexts of the last event, which are right as far as the calls are the same. */
static THREAD_LOCAL struct {
  uint32_t count;
  struct {
    uint32_t site, context;
  } frames[TRACE_FRAMES];
} known;

static uint32_t context(void) {
  uint32_t frames = lurcher_frames(lurcher_recipe), same = 0;
  const uint32_t *sites = __lurcher_thread.sites;
  while (same < frames && same < known.count && known.frames[same].site == sites[same])
    same++;
  uint32_t id = same ? known.frames[same - 1].context : 0;
  for (; same < frames; known.count = ++same) {
    id = lurcher_node(OP_CONTEXT, 0, 0, id, sites[same], 0);
    known.frames[same].site = sites[same];
    known.frames[same].context = id;
  }
  return id;
}

/* Returns one more than the event's index, or 0 if the table is full. */
INLINE uint32_t append(struct trace_event event, uint32_t limit) {
  struct lurcher_memory *memory = &lurcher_memory;
  uint32_t index = memory->header->events;
  if (index >= limit || (index = lurcher_claim(&memory->header->events, 1)) >= limit) {
    memory->header->full |= FULL_EVENTS;
    return 0;
  }
  struct trace_event *slot = &memory->events[index];
  lurcher_touch(slot);
  *slot = event;
  __atomic_store_n(&slot->run, memory->run, __ATOMIC_RELEASE);
  return index + 1;
}

static struct trace_event *repeated(uint32_t cached, enum trace_event_kind kind, uint32_t id,
                                    uint32_t a) {
  if (cached - 1 >= TRACE_MAX_EVENTS)
    return NULL;
  struct trace_event *event = &lurcher_memory.events[cached - 1];
  return event->kind == kind && event->id == id && event->operands[0] == a ? event : NULL;
}

void lurcher_event(enum trace_event_kind kind, unsigned flags, uint32_t id, uint32_t a, uint32_t b,
                   uint32_t c, uint32_t d) {
  uint32_t hash = lurcher_hash((uint64_t)id << 32 | a, b << 8 | kind);
  uint32_t *cached = &lurcher_memory.caches->events[hash % EVENT_CACHE];
  const struct trace_event *same = repeated(lurcher_recall(cached, hash), kind, id, a);
  lurcher_memory.work++;
  if (same && same->operands[1] == b && same->operands[3] == d && same->flags == flags)
    return;
  struct trace_event event = {kind, flags, 0, id, context(), {a, b, c, d}, 0};
  lurcher_remember(cached, hash, append(event, lurcher_memory.max_events));
}

uint32_t lurcher_loss_at(enum trace_loss reason, uint32_t site) {
  if (!lurcher_tracing)
    return 0;
  /* Two ways, or two sites of one loop would evict each other on each round. */
  uint32_t *cached = &lurcher_memory.caches->losses[lurcher_hash(site, reason) % LOSS_CACHE & ~1u];
  for (unsigned way = 0; way < 2; way++) {
    uint32_t found = cached[way];
    struct trace_event *same = repeated(found, EVENT_LOSS, site, reason);
    if (same) {
      same->operands[1]++;
      return found;
    }
  }
  struct trace_event event = {.kind = EVENT_LOSS, .id = site, .operands = {reason, 1}};
  cached[1] = cached[0];
  return cached[0] = append(event, TRACE_MAX_EVENTS);
}

void lurcher_loss(enum trace_loss reason) { lurcher_loss_at(reason, lurcher_site()); }

/* A model's events are bounded like a recipe's. */
static bool model_is_hot(unsigned what) {
  if (lurcher_recipe)
    return false;
  struct lurcher_heat *heat = lurcher_heat_of(what, lurcher_frames(NULL));
  if (!heat)
    return false;
  if (lurcher_is_hot(heat, NULL))
    return true;
  heat->spent++;
  return false;
}

bool lurcher_branch(lurcher_value condition) {
  if (condition.node && !model_is_hot(EVENT_BRANCH << 1 | (unsigned)condition.bits))
    lurcher_event(EVENT_BRANCH, condition.bits ? FLAG_TRUE : 0, __lurcher_model_branch,
                  condition.node, 0, 0, 0);
  return condition.bits;
}

void lurcher_pin(lurcher_value value) {
  if (value.node && !model_is_hot(EVENT_PIN << 1))
    lurcher_event(EVENT_PIN, 0, lurcher_site(), value.node, 0, 0, 0);
}

void lurcher_allocation(lurcher_value size) {
  size = lurcher_unary(OP_ZEXT, size, 64);
  lurcher_allocation_size = size.node;
  if (size.node && !model_is_hot(EVENT_ALLOC << 1))
    lurcher_event(EVENT_ALLOC, 0, lurcher_site(), size.node, 0, 0, 0);
}

void lurcher_range(lurcher_value address, lurcher_value length, bool write) {
  if (!lurcher_tracing)
    return;
  /* A fixed range can leave an object only if the object can shrink. */
  bool fixed = !(address.node | length.node);
  if (fixed && (!__lurcher_sized_objects || length.bits == 0))
    return;
  struct lurcher_object object = {0};
  bool found = lurcher_find_object(address.bits, &object);
  if ((fixed && !object.size_node) || model_is_hot(EVENT_COPY << 1))
    return;
  lurcher_record_access(EVENT_COPY, write ? FLAG_WRITE : 0, address, length,
                        found ? &object : NULL);
}
