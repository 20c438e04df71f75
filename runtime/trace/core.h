/* What the files of the tracer's core share. Models use trace.h alone. */
#ifndef LURCHER_TRACE_CORE_H
#define LURCHER_TRACE_CORE_H

#include "trace/trace.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define THREAD_LOCAL __attribute__((tls_model("local-exec"))) _Thread_local

/* The trace memory, with private copies of the limits: the target may overwrite
 * the header, and the tracer must not then write outside the tables. */
struct lurcher_memory {
  struct trace_header *header;
  struct trace_event *events;
  struct trace_node *nodes;
  uint8_t *tables;
  uint32_t run, max_nodes, max_events, max_depth, hot_limit;
  /* Nodes and events made by this process, but for the input's own bytes. */
  uint32_t work;
};
extern struct lurcher_memory lurcher_memory;

extern THREAD_LOCAL struct trace_thread __lurcher_thread;
/* The recipe being followed, or null inside a model. */
extern THREAD_LOCAL const struct trace_recipe *lurcher_recipe;

/* Claims `count` entries of a table that threads and forked children share. */
static inline uint32_t lurcher_claim(uint32_t *counter, uint32_t count) {
  return __atomic_fetch_add(counter, count, __ATOMIC_RELAXED);
}

/* A read fault maps 16 pages of shared memory at once; a write fault maps one. */
static inline void lurcher_touch(const void *address) { (void)*(const volatile char *)address; }

static inline uint32_t lurcher_hash(uint64_t x, uint64_t y) {
  return ((x * 0x9e3779b97f4a7c15u + y) * 0xd6e8feb86659fd93u) >> 40;
}

static inline __int128 lurcher_signed(lurcher_bits bits, unsigned width) {
  return (__int128)(bits << (128 - width)) >> (128 - width);
}

static inline lurcher_value lurcher_value_of(uint32_t id) {
  const struct trace_node *node = &lurcher_memory.nodes[id];
  lurcher_bits bits = node->value;
  if (UNLIKELY(node->width > 64))
    bits |= (lurcher_bits)node[1].value << 64;
  return (lurcher_value){bits, id, node->width};
}

/* evaluate.c: operators on concrete values, as internal/expr defines them. The
 * results may have bits above their width. */
lurcher_bits lurcher_apply_binary(enum trace_op op, lurcher_bits a, lurcher_bits b, unsigned width);
lurcher_bits lurcher_apply_unary(enum trace_op op, lurcher_bits a, unsigned from, unsigned to);

/* nodes.c */

/* Finds or makes a node that is deeper than `below`. It is 0 past a limit. */
uint32_t lurcher_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                      lurcher_bits bits);
/* The value's node, or a constant node if it is concrete. */
uint32_t lurcher_operand(lurcher_value value);
/* The value with its node, if that has the same value; else a counted loss. */
lurcher_value lurcher_attach(uint32_t node, lurcher_value concrete);

/* events.c */

/* The number of calls in progress above the code that is being traced. */
static inline uint32_t lurcher_frames(const struct trace_recipe *recipe) {
  uint32_t frames = __lurcher_thread.depth - (recipe && recipe->flags & RECIPE_OWN_FRAME);
  return frames < TRACE_FRAMES ? frames : TRACE_FRAMES;
}
uint32_t lurcher_site(void);
void lurcher_loss_at(enum trace_loss reason, uint32_t site);
/* Records an event, unless it repeats one with the same id and nodes. */
void lurcher_event(enum trace_event_kind kind, unsigned flags, uint32_t id, uint32_t a, uint32_t b,
                   uint32_t c, uint32_t d);

/* heat.c */

/* The budget of one piece of code under its two innermost callers. It is null
 * while the trace is small or unbounded. */
struct lurcher_heat *lurcher_heat_of(uint64_t code, uint32_t frames);
bool lurcher_is_hot(struct lurcher_heat *heat);
void lurcher_warm(struct lurcher_heat *heat);

/* shadow.c */

bool lurcher_map_shadow(void);
void lurcher_clear_dead_stack(uintptr_t top);

/* objects.c */

struct lurcher_object {
  uintptr_t start;
  uint32_t size;
  uint32_t size_node;
};
/* Whether any object has had a symbolic size. */
extern bool __lurcher_sized_objects;
bool lurcher_prepare_objects(void);
void lurcher_sort_globals(void);
bool lurcher_find_object(uintptr_t address, struct lurcher_object *found);

/* access.c */

/* The object is null if it is not known. */
void lurcher_record_access(enum trace_event_kind kind, unsigned flags, lurcher_value address,
                           lurcher_value length, const struct lurcher_object *object);
/* Records an access through a symbolic address, and pins the address. */
void lurcher_access(lurcher_value address, size_t size, unsigned flags);
/* Reads through a symbolic address: as a look-up if it can, else pinned. */
lurcher_value lurcher_load_indexed(lurcher_value address, size_t size);

/* calls.c */

void lurcher_address_slots(uint64_t addressee, unsigned count);
void lurcher_fill_slot(unsigned slot, uint32_t node, unsigned place);
void lurcher_fill_byval_slot(unsigned slot, const void *address, size_t size, unsigned place);
bool lurcher_claim_slots(uint64_t addressee, unsigned count);
void lurcher_receive_byval(unsigned slot, void *address, size_t size);
void lurcher_receive_variadic(const void *list);
/* Marks an addressee as the function that returns, not the one that is called. */
#define RETURNING (1ull << 63)

#endif
