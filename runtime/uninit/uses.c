// The uninit program's part in the fork server: it records each use of an undefined
// value once in a process, and lets the run go on.
#include "uninit/uninit.h"

#include <errno.h>

enum { KEY_DEPTH = 4, REMEMBERED = 1024, MOST_EARLY = 16 };

struct use {
  uint32_t key, origin;
  const char *callee;
  struct calls calls;
};

// The uses before the fork point, which belong to every run.
static struct use early[MOST_EARLY];
static uint32_t early_count;

// A set that may forget. It holds the latest of the members that share a slot.
static bool is_repeat(uint64_t set[REMEMBERED], uint64_t member) {
  uint64_t *slot = &set[(member * 0x9e3779b97f4a7c15 >> 32) % REMEMBERED], last = *slot;
  *slot = member;
  return last == member;
}

static void copy_calls(struct lurcher_stack *stack, const struct calls *calls) {
  stack->depth = 0;
  for (uint32_t i = 0; i < calls->depth; i++)
    __lurcher_add_frame(stack, calls->addresses[i]);
}

// The size stays 0 if the position may be that of several objects.
static void describe(struct lurcher_object *object, const struct site *site, uint32_t position) {
  *object = (struct lurcher_object){.region = site->region};
  copy_calls(&object->allocated, &site->calls);
  if (!site->size || site->size > POSITIONS)
    return;
  uint64_t offset = site->varies ? position - site->latest : position % ((site->size + 3) & ~3u);
  if (offset < site->size) {
    object->size = (int64_t)site->size;
    object->offset = (int64_t)offset;
  }
}

static struct lurcher_use *publish(const struct use *use) {
  struct lurcher_uses *uses = &__lurcher_shared->uses;
  uint32_t index = __atomic_fetch_add(&uses->count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_USES)
    return NULL;
  const struct site *site = __lurcher_site_of(use->origin);
  struct lurcher_use *record = &uses->list[index];
  *record = (struct lurcher_use){.site = site->hash,
                                 .position = use->origin % POSITIONS,
                                 .input = __lurcher_shared->control.sequence_index};
  for (size_t i = 0; use->callee && use->callee[i] && i + 1 < sizeof record->callee; i++)
    record->callee[i] = use->callee[i];
  copy_calls(&record->stack, &use->calls);
  describe(&record->object, site, record->position);
  __atomic_store_n(&record->key, use->key, __ATOMIC_RELEASE);
  return record;
}

void __lurcher_note_use(uint32_t origin, const char *callee, struct frame caller) {
  static uint64_t values[REMEMBERED], keys[REMEMBERED];
  // A value with no site is one that the optimiser has made of other undefined behaviour.
  const struct site *site = __lurcher_site_of(origin);
  const struct lurcher_control *control = __lurcher_runner ? &__lurcher_shared->control : NULL;
  uint64_t input = control ? control->sequence_index : 0;
  // Further uses of one value follow from the first.
  if (!site || is_repeat(values, input << 32 | origin | PINNED))
    return;
  struct use use = {.origin = origin, .callee = callee};
  use.key = (__lurcher_walk(caller, KEY_DEPTH, &use.calls) + 31 * site->hash) | 1;
  if (is_repeat(keys, use.key))
    return;
  __lurcher_walk(caller, DEEPEST, &use.calls);
  if (!control) {
    if (early_count < MOST_EARLY)
      early[early_count++] = use;
    return;
  }
  int saved_errno = errno;
  struct lurcher_use *record = publish(&use);
  // The unwinder is slower, but sees through libraries.
  if (record && input + 1 >= control->sequence_length)
    __lurcher_record_stack(&record->stack, (uintptr_t)caller.resume - 1, 0);
  errno = saved_errno;
}

// Instrumented code calls this before an undefined value decides a branch or an address.
void __msan_warning(uint32_t origin) { __lurcher_note_use(origin, NULL, CALLER); }

static void publish_early_uses(void) {
  for (uint32_t i = 0; i < early_count; i++)
    publish(&early[i]);
}

const struct lurcher_role __lurcher_role = {.prepare = __lurcher_publish_overwritten,
                                            .child = publish_early_uses};
