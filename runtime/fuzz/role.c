// The fuzz program's part in the fork server.
#define _GNU_SOURCE
#include "memory/heap.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

__attribute__((weak)) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity,
                                                     unsigned seed);
__attribute__((weak)) size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size,
                                                       const uint8_t *donor, size_t donor_size,
                                                       uint8_t *out, size_t capacity,
                                                       unsigned seed);

// Set once the server runs: a failure before the fork point is no input's doing.
static const uint8_t *failed;
// Without this reference it would be a leak.
__attribute__((used)) static locale_t kept_locale;

RARE_CALL void __lurcher_check_failed(uint32_t check, uint64_t left, uint64_t right) {
  if (failed && !failed[check])
    __lurcher_add_hit(check, left, right, __builtin_return_address(0));
}

void __lurcher_economise(void) {
  static bool done;
  if (done)
    return;
  done = true;
  // Nobody reads the output, so it should cost few system calls.
  static char buffers[2][LURCHER_PAGE];
  setvbuf(stdout, buffers[0], _IOFBF, sizeof buffers[0]);
  setvbuf(stderr, buffers[1], _IOFBF, sizeof buffers[1]);
  // Locales and the time zone stay loaded, so no run has to read their files.
  if (!__lurcher_is_harness) {
    kept_locale = newlocale(LC_ALL_MASK, "", (locale_t)0);
    tzset();
  }
}

static void setup(void) {
  __lurcher_coverage_setup();
  __lurcher_harness_setup();
  __lurcher_headroom_setup();
  __lurcher_leaks_setup();
  failed = __lurcher_shared->failed;
  __lurcher_shared->control.suspicion_count = 0; // those of the start-up
}

static void become_plain(void) {
  __lurcher_is_plain = true;
  __lurcher_enlarge_stacks();
  __lurcher_give_up_huge_area();
}

static void child(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  __lurcher_heap_begin_run();
  // Rewound runs are held against fresh ones, and a program may hash or sort its pointers.
  if (control->options & LURCHER_FRESH)
    __lurcher_heap_leave_spans();
  if (control->options & LURCHER_PLAIN_HEAP)
    become_plain();
  else if (control->options & LURCHER_COMPARE)
    __lurcher_log_compares();
  else if (control->refusing)
    control->refusing = false;
  else if (control->options & LURCHER_REWIND)
    __lurcher_rewind_point();
}

static bool next_input(uint64_t pass, uint64_t limit) {
  if (!__lurcher_shared)
    return __lurcher_afl_loop(pass, limit);
  if (pass == 0) {
    __lurcher_rewind_refuse(-1);
    __lurcher_shared->control.mode = LURCHER_PERSISTENT;
    __lurcher_coverage_clear(); // the way to the loop is not part of any run
    // If the last child failed between two runs, its inputs are what explains this one.
    if (!has_option(LURCHER_FRESH) && !__lurcher_shared->control.fatal)
      __lurcher_history_clear();
    return true;
  }
  if (has_option(LURCHER_COMPARE))
    __lurcher_stop_logging_compares();
  __lurcher_next_run(LURCHER_EXITED, 0, pass >= limit);
  if (has_option(LURCHER_COMPARE))
    __lurcher_log_compares();
  return true;
}

static bool loop(uint64_t pass, uint64_t limit) {
  __lurcher_refuse_prefix();
  if (pass > 0)
    __lurcher_suspect_leaks();
  bool more = next_input(pass, limit);
  __lurcher_heap_begin_run();
  if (__lurcher_shared)
    __lurcher_history_add();
  return more;
}

// The result goes back to the driver, and is not mutated again if the run is
// repeated.
static void mutate(struct lurcher_slot *slot, uint8_t *work) {
  uint8_t *input = __lurcher_shared->data + slot->offset;
  uint32_t capacity = slot->capacity;
  slot->capacity = 0;
  size_t size = slot->size;
  if (slot->donor_size && LLVMFuzzerCustomCrossOver) {
    size = LLVMFuzzerCustomCrossOver(input, size, input + capacity, (size_t)slot->donor_size, work,
                                     capacity, slot->seed);
  } else {
    memcpy(work, input, size);
    if (LLVMFuzzerCustomMutator)
      size = LLVMFuzzerCustomMutator(work, size, capacity, slot->seed);
  }
  slot->size = size < capacity ? (uint32_t)size : capacity;
  memcpy(input, work, slot->size);
  __lurcher_coverage_clear();
}

static void feed(int (*test)(const uint8_t *, size_t)) {
  uint32_t size;
  if (!__lurcher_shared && !__lurcher_afl_input(&size))
    return;
  bool mutates = LLVMFuzzerCustomMutator || LLVMFuzzerCustomCrossOver;
  uint8_t *work = mutates ? reserve(LURCHER_MAX_INPUT + LURCHER_PAGE) : NULL;
  if (!work && mutates)
    __lurcher_fail("reserve memory", -ENOMEM);
  // AFL++ does not watch a child's memory, so leaks end only with the child.
  uint64_t limit = __lurcher_shared ? UINT64_MAX : 100000;
  for (uint64_t pass = 0; next_input(pass, limit); pass++) {
    const uint8_t *input;
    if (__lurcher_shared) {
      struct lurcher_slot *slot = current_slot();
      if (slot->capacity && mutates)
        mutate(slot, work);
      __lurcher_history_add();
      input = __lurcher_shared->data + slot->offset;
      size = slot->size;
    } else {
      input = __lurcher_afl_input(&size);
    }
    __lurcher_call_harness(test, input, size);
  }
  exit_now(0);
}

static uint32_t judge(bool keep) {
  uint32_t novelty = __lurcher_judge_run(keep);
  if (keep || novelty)
    __lurcher_add_prefix_edges();
  return novelty;
}

const struct lurcher_role __lurcher_role = {
    .alone = __lurcher_afl_serve,
    .setup = setup,
    .postpone = __lurcher_skip_prefix,
    .prepare = __lurcher_economise,
    .before_fork = __lurcher_keep_modules,
    .child = child,
    .crash = __lurcher_rewind_crash,
    .begin = __lurcher_headroom_begin_run,
    .clear = __lurcher_coverage_clear,
    .judge = judge,
    .loop = loop,
    .feed = feed,
    .harness_exits = __lurcher_suspect_exit,
};
