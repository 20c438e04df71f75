// Calls a harness, and suspects one that changes its input or ends its process.
//
// A new child for each input that exits would cost a thousand runs. So an exit that the
// driver knows of jumps back here. That may leave a lock held or a count wrong: the input is
// run again to see that the harness still works, and a later failure needs a new child.
#define _GNU_SOURCE
#include "memory/heap.h"

#include <errno.h>
#include <string.h>

// The link of a harness sends its calls of exit to __wrap_exit.
__attribute__((weak)) _Noreturn void __real_exit(int status);

enum {
  // Each may leave a descriptor open.
  MOST_JUMPS = 500,
  // Jumps in a row from one exit that broke the harness, after which there are no more.
  MOST_HARMFUL = 3,
  EXITS = 256,
};

// All children of a server share this. A jump counts as harmful until it is seen not to be.
static uint8_t *harmful;

static struct {
  void *target[5];
  volatile bool is_set;
  uint32_t from, count;
} jump;

static bool is_ending;

static void leave(uint32_t site, bool may_jump) {
  // Handlers and destructors follow an exit, and then perhaps _exit.
  if (!jump.is_set || is_ending)
    return;
  if (__lurcher_suspect(LURCHER_EXIT, site, 0) && may_jump && !has_option(LURCHER_FRESH) &&
      harmful[site % EXITS] < MOST_HARMFUL && SYS(SYS_gettid) == __lurcher_runner) {
    jump.from = site;
    __builtin_longjmp(jump.target, 1);
  }
  is_ending = true;
}

void __lurcher_suspect_exit(const char *function, bool in_handler) {
  (void)function;
  leave(0, !in_handler);
}

_Noreturn void __wrap_exit(int status) {
  if (jump.is_set && SYS(SYS_getpid) == __lurcher_runner)
    leave(site_of(CALLER), true);
  __real_exit(status);
}

__attribute__((noinline)) static bool returns(lurcher_harness *test, const uint8_t *copy,
                                              size_t size) {
  if (__builtin_setjmp(jump.target)) {
    jump.is_set = false;
    __lurcher_unwound();
    return false;
  }
  jump.is_set = __lurcher_shared != NULL;
  __lurcher_begin_verdict();
  __lurcher_take_verdict(test(copy, size));
  jump.is_set = false;
  return true;
}

// The harness gets a block of the input's exact size, which is freed when it returns.
static bool test_copy(lurcher_harness *test, const uint8_t *input, size_t size) {
  uint8_t *block = __lurcher_allocate(size, 1, BY_MALLOC, CALLER);
  if (!block)
    __lurcher_fail("copy the input", -ENOMEM);
  uint8_t *copy = size ? memcpy(block, input, size) : block + 1;
  bool returned = returns(test, copy, size);
  if (returned && !run_misused_memory() && memcmp(copy, input, size) != 0)
    __lurcher_suspect(LURCHER_OVERWRITE, 0, 0);
  __lurcher_release(block, 0, BY_MALLOC, CALLER);
  return returned;
}

static void go_on_after_exit(lurcher_harness *test, const uint8_t *input, size_t size) {
  struct lurcher_control *control = &__lurcher_shared->control;
  uint32_t site = jump.from;
  control->doubtful = true;
  harmful[site % EXITS]++;
  __lurcher_coverage_clear();
  if (test_copy(test, input, size) || jump.from != site)
    __lurcher_repeat_run();
  harmful[site % EXITS] = 0;
  control->retire |= (jump.count += 2) >= MOST_JUMPS;
  __lurcher_excuse_run();
}

void __lurcher_call_harness(lurcher_harness *test, const uint8_t *input, size_t size) {
  __lurcher_heap_begin_run();
  bool is_doubtful = jump.count > 0;
  if (test_copy(test, input, size))
    __lurcher_suspect_leaks();
  else
    go_on_after_exit(test, input, size);
  if (is_doubtful && run_misused_memory() && __lurcher_judge_suspicions())
    __lurcher_repeat_run();
}

void __lurcher_harness_setup(void) { harmful = share(EXITS); }
