// Stops the other threads for the leak check, after which the process ends.
#define _GNU_SOURCE
#include "sanitize/sanitize.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024, PAUSE_NS = 100000, PATIENCE_NS = 50000000 };

static struct thread threads[MAX_THREADS];
static size_t claimed = 1, stopped = 1;

// The kernel has put the thread's registers on its stack, above this frame.
static void stop(int number) {
  (void)number;
  size_t index = __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED);
  if (index < MAX_THREADS) {
    threads[index] = this_thread_from(__builtin_frame_address(0));
    __atomic_fetch_add(&stopped, 1, __ATOMIC_RELEASE);
  }
  for (;;)
    SYS(SYS_pause);
}

// Returns whether the thread is another one that lives. /proc may be that of an outer
// namespace, and then the last number of NSpid is the one by which we know the thread.
static bool ask_to_stop(long tasks, const char *name) {
  char status[LURCHER_PAGE];
  long size = __lurcher_read_thread_file(tasks, name, "status", status, sizeof status - 1);
  status[size > 0 ? size : 0] = 0;
  if (size <= 0 || strstr(status, "\nState:\tZ"))
    return false;
  const char *numbers = strstr(status, "\nNSpid:");
  for (const char *at = numbers; at && *++at && *at != '\n';)
    name = *at == '\t' ? at + 1 : name;
  long thread = strtol(name, NULL, 10);
  // The program cannot block this signal.
  return thread != SYS(SYS_gettid) && SYS(SYS_tgkill, __lurcher_runner, thread, SIGTRAP) == 0;
}

struct threads __lurcher_stop_threads(struct thread self) {
  threads[0] = self;
  struct threads known = {threads, 1, !__lurcher_has_threads()};
  if (known.are_all)
    return known;
  __sigaction(SIGTRAP, &(struct sigaction){.sa_handler = stop, .sa_mask.__val = {~0ul, ~0ul}},
              NULL);
  for (uint64_t began = now(); !known.are_all && now() - began < PATIENCE_NS;) {
    known.count = __atomic_load_n(&stopped, __ATOMIC_ACQUIRE);
    size_t others = (size_t)__lurcher_count_threads("/proc/self/task", ask_to_stop);
    if (!(known.are_all = others < known.count))
      SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS});
  }
  return known;
}
