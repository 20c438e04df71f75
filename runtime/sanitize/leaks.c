// The leak check at the end of a run, which reports each stack that allocated a lost block.
#include "sanitize/sanitize.h"

// The stacks that have a report, by the hashes of all their frames and of the first few.
static struct reported {
  uint64_t whole, top;
  struct lurcher_survived *report;
} reported[LURCHER_MAX_SURVIVED];
static size_t reported_count;

static struct threads threads;

// Freed blocks are poisoned, and so are the variables of a function that has returned.
// Those of one that was left by a jump or an exception are not.
static bool is_stale(uintptr_t location) {
  enum { CALL_REACH = 256, STACK_REACH = 8 << 20 };
  if (__asan_address_is_poisoned((const void *)location))
    return true;
  uintptr_t frame = (uintptr_t)__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(),
                                                            (void *)location, NULL, NULL);
  return holds((struct range){threads.list->stack - STACK_REACH, threads.list->stack - CALL_REACH},
               frame) &&
         __lurcher_is_harness;
}

// A recursion makes stacks without end. So that they leave room for other leaks, the
// second half of the reports tells stacks apart by their first frames alone.
static void report(const struct lurcher_block *block, uint64_t bytes, uint64_t blocks) {
  enum { TOP_FRAMES = 4 };
  void *frames[LURCHER_MAX_FRAMES];
  size_t depth = __asan_get_alloc_stack(block->start, frames, LURCHER_MAX_FRAMES, &(int){0});
  struct reported next = {0};
  for (size_t i = 0; i < depth; i++) {
    next.whole = (next.whole ^ (uintptr_t)frames[i]) * 0x9e3779b97f4a7c15;
    next.top = i < TOP_FRAMES ? next.whole : next.top;
  }
  for (struct reported *known = reported; known < reported + reported_count; known++) {
    if (known->whole == next.whole ||
        (reported_count >= LURCHER_MAX_SURVIVED / 2 && known->top == next.top)) {
      known->report->size += bytes;
      known->report->count += blocks;
      return;
    }
  }
  struct lurcher_stack stack = {0};
  for (size_t i = 0; i < depth; i++)
    __lurcher_add_frame(&stack, (uintptr_t)frames[i]);
  if ((next.report = __lurcher_add_survived("leak", &stack, bytes, blocks)))
    reported[reported_count++] = next;
}

static bool search_heap(void) {
  struct leak_search search = {.is_stale = is_stale};
  struct range own;
  struct lurcher_block *newest;
  if (!__lurcher_list_blocks(&search, &own, &newest))
    return false;
  if (!newest)
    return true;
  search.page_map = __lurcher_open_page_map();
  if (!__lurcher_reach_from_roots(&search, &threads, own))
    return false;
  __lurcher_find_lost(&search, newest, report);
  return true;
}

static void check(struct thread self) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (run_has_failed() || control->passed_count)
    return;
  uint64_t began = now();
  threads = __lurcher_stop_threads(self);
  control->leak_check_failed = !search_heap();
  control->leak_check_ns = now() - began;
}

__attribute__((noinline)) void __lurcher_check_harness_leaks(void) {
  if (leaks_are_sought())
    check(this_thread_from(__builtin_frame_address(0)));
}

void __lurcher_check_leaks_at_exit(void) {
  if (!leaks_are_sought() || __lurcher_is_harness)
    return;
  __lurcher_await_threads();
  check(__lurcher_exiting_thread());
}

// After the program's constructors. Later frames are built over theirs, and would keep their
// pointers alive in slots that are never written.
__attribute__((constructor)) static void wipe_stack(void) {
  char frames[16 << 10] = {0};
  __asm__ volatile("" : : "r"(frames) : "memory");
}
