// The search for heap blocks to which no pointer leads, for the fuzz and the sanitize
// program. LeakSanitizer's own traces the process from another one, which a container
// or a namespace may not allow.
#ifndef LURCHER_LEAKS_H
#define LURCHER_LEAKS_H

#include "memory/block.h"
#include "server/server.h"

// A block's mark only rises during a search.
enum mark { UNREACHED, LOST, LOST_FIRST, COUNTED, REACHED };

// A thread's stack is in use from stack upwards. The C library knows it by its descriptor.
struct thread {
  uintptr_t stack, descriptor;
  uintptr_t registers[6]; // those that a call preserves, unless they are on the stack
};

struct leak_search {
  // Every live block lies in this, and __lurcher_block_at finds it.
  struct range heap;
  // Room for the blocks whose words have yet to be followed.
  struct lurcher_block **pending;
  size_t most_pending;
  long page_map; // a descriptor, or an error
  // Tells the roots that do not count. It may be NULL.
  bool (*is_stale)(uintptr_t location);
};

#pragma GCC visibility push(hidden)

// graph.c. Marks all that these words lead to as reached.
void __lurcher_reach_from(const struct leak_search *search, struct range words);
// Tells of each unreached block to which no other leads, and of the oldest in a lost cycle.
// The totals include the blocks that are lost with it. All of them are then counted.
void __lurcher_find_lost(const struct leak_search *search, struct lurcher_block *newest,
                         void (*found)(const struct lurcher_block *, uint64_t bytes,
                                       uint64_t blocks));

// roots.c
long __lurcher_open_page_map(void);
// Visits the pages that may have been written to, until the visitor returns other than 0.
uintptr_t __lurcher_visit_pages(const struct leak_search *search, struct range range,
                                uintptr_t (*visit)(void *data, struct range page), void *data);
void __lurcher_reach_from_pages(const struct leak_search *search, struct range range);
void __lurcher_reach_from_registers(const struct leak_search *search, const struct thread *thread);
// Describes the thread that is inside exit, as it was when it called that.
struct thread __lurcher_exiting_thread(void);

#pragma GCC visibility pop

static inline bool holds(struct range range, uintptr_t address) {
  return address - range.start < range.end - range.start;
}

static inline struct thread this_thread_from(const void *stack) {
  struct thread thread = {.stack = (uintptr_t)stack};
  __asm__("mov " THREAD_POINTER ", %0" : "=r"(thread.descriptor));
  return thread;
}

#endif
