/* What the files of the tracer's core share. Models use trace.h alone. */
#ifndef LURCHER_TRACE_CORE_H
#define LURCHER_TRACE_CORE_H

#include "trace/trace.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define THREAD_LOCAL __attribute__((tls_model("local-exec"))) _Thread_local

/* What one piece of code has used of its budget. */
struct lurcher_heat {
  uint32_t tag;
  uint32_t spent, skipped;
  uint32_t loss; /* one more than the index of the event that counts the skips */
};

enum { NODE_CACHE = 1 << 13, EVENT_CACHE = 1 << 11, LOSS_CACHE = 1 << 10, HEAT_CACHE = 1 << 12 };

/* These lie in shared pages that each run clears: private ones would cost each
 * run a fault apiece. */
struct lurcher_caches {
  uint32_t nodes[NODE_CACHE], events[EVENT_CACHE], losses[LOSS_CACHE];
  struct lurcher_heat heat[HEAT_CACHE];
};

/* The trace memory, with private copies of the limits: the target may overwrite
 * the header, and the tracer must not then write outside the tables. */
struct lurcher_memory {
  struct trace_header *header;
  struct trace_event *events;
  struct trace_node *nodes;
  uint8_t *tables;
  struct lurcher_caches *caches;
  uint32_t run, max_nodes, max_events, max_depth, free_work, ample_work;
  uint64_t allowance; /* the hot limit times the ample work */
  /* Nodes and events made by this process, but for the input's own bytes. */
  uint32_t work;
  /* Not 0 while no other thread or process writes to the tables. */
  const volatile char *alone;
};
extern struct lurcher_memory lurcher_memory;

extern THREAD_LOCAL struct trace_thread __lurcher_thread;
/* The recipe being followed, or null inside a model. */
extern THREAD_LOCAL const struct trace_recipe *lurcher_recipe;

/* Claims `count` entries of a table that threads and forked children share. The
 * lock would be a third of a trace's cost. Without it this is still one
 * instruction, which a signal cannot split. */
static inline uint32_t lurcher_claim(uint32_t *counter, uint32_t count) {
  if (UNLIKELY(!*lurcher_memory.alone))
    return __atomic_fetch_add(counter, count, __ATOMIC_RELAXED);
  __asm__ volatile("xadd %0, %1" : "+r"(count), "+m"(*counter));
  return count;
}

/* A read fault maps 16 pages of shared memory at once; a write fault maps one. */
static inline void lurcher_touch(const void *address) { (void)*(const volatile char *)address; }

static inline uint32_t lurcher_hash(uint64_t x, uint64_t y) {
  return ((x * 0x9e3779b97f4a7c15u + y) * 0xd6e8feb86659fd93u) >> 40;
}

/* An entry of a cache is an id of 24 bits under the top of its hash, so that
 * most misses read no table. Id 0 is a miss. */
static inline uint32_t lurcher_recall(const uint32_t *cached, uint32_t hash) {
  uint32_t id = __atomic_load_n(cached, __ATOMIC_ACQUIRE) ^ hash >> 16 << 24;
  return id >> 24 ? 0 : id;
}

static inline void lurcher_remember(uint32_t *cached, uint32_t hash, uint32_t id) {
  __atomic_store_n(cached, hash >> 16 << 24 | id, __ATOMIC_RELEASE);
}

static inline int128 lurcher_signed(lurcher_bits bits, unsigned width) {
  if (width <= 64)
    return (int64_t)((uint64_t)bits << (64 - width)) >> (64 - width);
  return (int128)(bits << (128 - width)) >> (128 - width);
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
lurcher_bits lurcher_apply_rare_binary(enum trace_op op, lurcher_bits a, lurcher_bits b,
                                       unsigned width);
lurcher_bits lurcher_apply_rare_unary(enum trace_op op, lurcher_bits a, unsigned from, unsigned to);

/* extended.c: the same for the float operators that read or yield a long double. */
lurcher_bits lurcher_apply_extended_binary(enum trace_op op, lurcher_bits a, lurcher_bits b);
lurcher_bits lurcher_apply_extended_unary(enum trace_op op, lurcher_bits a, unsigned from,
                                          unsigned to);

/* nodes.c */

uint32_t lurcher_narrow_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                             uint64_t bits);
uint32_t lurcher_wide_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                           lurcher_bits bits);

/* Finds or makes a node that is deeper than `below`. It is 0 past a limit. */
INLINE uint32_t lurcher_node(unsigned op, unsigned width, unsigned below, uint32_t a, uint64_t rest,
                             lurcher_bits bits) {
  return LIKELY(width <= 64) ? lurcher_narrow_node(op, width, below, a, rest, bits)
                             : lurcher_wide_node(op, width, below, a, rest, bits);
}

/* The value's node, or a constant node if it is concrete. */
INLINE uint32_t lurcher_operand(lurcher_value value) {
  return value.node ? value.node
                    : lurcher_node(OP_CONST, value.width, 0, 0, value.bits, value.bits);
}

/* The value with its node, if that has the same value; else a counted loss. */
lurcher_value lurcher_attach(uint32_t node, lurcher_value concrete);

/* events.c */

/* The number of calls in progress above the code that is being traced. */
static inline uint32_t lurcher_frames(const struct trace_recipe *recipe) {
  uint32_t frames = __lurcher_thread.depth - (recipe && recipe->flags & RECIPE_OWN_FRAME);
  return frames < TRACE_FRAMES ? frames : TRACE_FRAMES;
}

static inline uint32_t lurcher_site_of(const struct trace_recipe *recipe) {
  if (recipe && !(recipe->flags & RECIPE_LIBRARY))
    return recipe->site;
  uint32_t frames = lurcher_frames(recipe);
  return frames ? __lurcher_thread.sites[frames - 1] : 0;
}

static inline uint32_t lurcher_site(void) { return lurcher_site_of(lurcher_recipe); }

/* Returns one more than the index of the event that holds the count, or 0. */
uint32_t lurcher_loss_at(enum trace_loss reason, uint32_t site);
/* Records an event, unless it repeats one with the same id and nodes. */
void lurcher_event(enum trace_event_kind kind, unsigned flags, uint32_t id, uint32_t a, uint32_t b,
                   uint32_t c, uint32_t d);

/* shadow.c */

bool lurcher_map_shadow(void);
void lurcher_clear_dead_stack(uintptr_t top);
/* The common loads and stores: 1, 2, 4 or 8 bytes that are all of one node or lie
 * together in the input. These do nothing, and return false, for any other. */
bool lurcher_load_whole(const void *address, unsigned width, uint64_t *bits, uint32_t *node);
bool lurcher_store_whole(void *address, unsigned width, uint64_t bits, uint32_t node);
/* The offset of the input's byte that lies at an address, or -1. It reads only the shadow. */
int64_t lurcher_input_offset_at(const void *address);
/* Has the next access to each concrete byte of a range reach the runtime. */
void lurcher_watch(const void *address, size_t size);
/* Records an access to a range that has a watched byte. */
void lurcher_notice(const void *address, size_t size, bool write);

/* objects.c */

struct lurcher_object {
  uintptr_t start;
  uint32_t size;
  uint32_t size_node;
};
/* Whether any object has had a symbolic size. */
extern bool __lurcher_sized_objects;
/* The size of the allocation that the thread is about to make. */
extern THREAD_LOCAL uint32_t lurcher_allocation_size;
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

/* listings.c */

/* Call it just before a read through a symbolic address is recorded and pinned. */
void lurcher_list_entries(lurcher_value address, size_t size, bool is_pointer);

/* ranges.c */

/* Records which part of the input a read of memory takes, if any. */
void lurcher_memory_range(lurcher_value address, lurcher_value length);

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
