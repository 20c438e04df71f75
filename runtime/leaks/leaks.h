// The search for heap blocks to which no pointer leads, for the fuzz and the sanitize
// program. LeakSanitizer's own traces the process from another one, which a container
// or a namespace may not allow.
#ifndef LURCHER_LEAKS_H
#define LURCHER_LEAKS_H

#include "server/server.h"

#pragma GCC visibility push(hidden)

struct span {
  uintptr_t start, end;
};

struct block {
  uintptr_t start;
  size_t size;
  uint32_t age; // greater for an older block
  uint32_t state;
};

// A thread's stack is in use from stack upwards. The C library knows it by its descriptor.
struct thread {
  uintptr_t stack, descriptor;
  uintptr_t registers[6]; // those that a call preserves, unless they are on the stack
};

struct leak_search {
  // list calls __lurcher_add_block for each live block, at most this many times.
  size_t most_blocks;
  void (*list)(void);
  // No other thread may run. If they are not all known, every stack counts in full.
  const struct thread *threads;
  size_t thread_count;
  bool threads_known;
  // Tells the mappings of the runtime's own, by their first address.
  bool (*skips)(uintptr_t mapping);
  // More memory whose pointers do not count. is_stale may be NULL.
  struct span skipped;
  bool (*is_stale)(uintptr_t location);
  // Hears of each lost block to which no other leads, and of the oldest in a lost cycle.
  // The totals include the blocks that are lost with it.
  void (*found)(const struct block *block, uint64_t bytes, uint64_t blocks);
};

// graph.c. The search returns false if it could not be made. Of two blocks at one
// address, the younger counts.
bool __lurcher_find_leaks(const struct leak_search *search);
void __lurcher_add_block(uintptr_t start, size_t size, uint32_t age);
// Takes the blocks that these words point to as reachable.
void __lurcher_reach_from(struct span words);

// roots.c. Calls __lurcher_reach_from for the program's memory, but for the search's own.
bool __lurcher_reach_from_roots(const struct leak_search *search, struct span own);
// Describes the thread that is inside exit, as it was when it called that.
struct thread __lurcher_exiting_thread(void);

#pragma GCC visibility pop

static inline bool holds(struct span span, uintptr_t address) {
  return address - span.start < span.end - span.start;
}

static inline struct thread this_thread_from(const void *stack) {
  struct thread thread = {.stack = (uintptr_t)stack};
  __asm__("mov %%fs:0, %0" : "=r"(thread.descriptor));
  return thread;
}

#endif
