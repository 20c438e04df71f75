// Reads the memory and the registers from which a search starts.
#define _GNU_SOURCE
#include "leaks/leaks.h"

#include <fcntl.h>
#include <unwind.h>

long __lurcher_open_page_map(void) {
  return SYS(SYS_open, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
}

// A page that is neither in memory nor in swap holds no pointer, and a program may
// reserve terabytes of those.
uintptr_t __lurcher_visit_pages(const struct leak_search *search, struct range range,
                                uintptr_t (*visit)(void *data, struct range page), void *data) {
  enum { PAGES = 512, IN_USE_SHIFT = 62 };
  uint64_t entries[PAGES];
  while (range.start < range.end) {
    size_t first = range.start / LURCHER_PAGE, count = (range.end - 1) / LURCHER_PAGE + 1 - first;
    count = count < PAGES ? count : PAGES;
    long size = (long)(count * sizeof *entries);
    bool known = SYS(SYS_pread64, search->page_map, entries, size, first * sizeof *entries) == size;
    for (size_t i = 0; i < count; i++) {
      uintptr_t end = (first + i + 1) * LURCHER_PAGE, result;
      struct range page = {range.start, end < range.end ? end : range.end};
      if ((!known || entries[i] >> IN_USE_SHIFT) && (result = visit(data, page)))
        return result;
      range.start = end;
    }
  }
  return 0;
}

static uintptr_t reach_from_page(void *search, struct range page) {
  __lurcher_reach_from(search, page);
  return 0;
}

void __lurcher_reach_from_pages(const struct leak_search *search, struct range range) {
  __lurcher_visit_pages(search, range, reach_from_page, (void *)search);
}

void __lurcher_reach_from_registers(const struct leak_search *search, const struct thread *thread) {
  uintptr_t start = (uintptr_t)thread->registers;
  __lurcher_reach_from(search, (struct range){start, start + sizeof thread->registers});
}

struct exit_walk {
  struct thread thread;
  uintptr_t exit;
  bool in_exit;
};

static _Unwind_Reason_Code find_caller_of_exit(struct _Unwind_Context *context, void *data) {
  static const int preserved[] = {PRESERVED_REGISTERS};
  struct exit_walk *walk = data;
  if (!walk->in_exit) {
    walk->in_exit = _Unwind_GetRegionStart(context) == walk->exit;
    return _URC_NO_REASON;
  }
  walk->thread.stack = _Unwind_GetCFA(context);
  for (size_t i = 0; i < sizeof preserved / sizeof *preserved; i++)
    walk->thread.registers[i] = _Unwind_GetGR(context, preserved[i]);
  return _URC_END_OF_STACK;
}

// The frames of exit lie over those that have returned, and keep stale pointers of theirs.
struct thread __lurcher_exiting_thread(void) {
  struct exit_walk walk = {this_thread_from(__builtin_frame_address(0)), 0, false};
  __asm__(LOAD_ADDRESS_CODE(exit) : "=r"(walk.exit));
  _Unwind_Backtrace(find_caller_of_exit, &walk);
  return walk.thread;
}
