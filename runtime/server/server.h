// What the parts of the fork server share with each other, and with the fuzz,
// sanitize and harness runtimes.
#ifndef LURCHER_SERVER_H
#define LURCHER_SERVER_H

#include "lurcher.h"
#include "server/system.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

// Tells the server that its driver has gone or that time has passed, and a
// child that it is about to be killed.
enum { LURCHER_SIGNAL = 63 };

// Above the descriptors that programs use, so that theirs are numbered as usual.
enum { LURCHER_WRITER_DESCRIPTOR = 195 };

// NULL without a driver.
extern struct lurcher_shared *__lurcher_shared;

// Set in the process that runs inputs, and not in any that it forks.
extern bool __lurcher_is_runner;

// Set before the fork point by a program that takes its input from memory.
extern bool __lurcher_is_harness;

// start.c
_Noreturn void __lurcher_fail(const char *step, long error);

// runs.c. One run is await, begin, the program's own work, and finish. The
// server and a long-lived child take turns at this.
void __lurcher_await_request(void);
void __lurcher_begin_run(void);
void __lurcher_finish_run(uint32_t status, uint32_t code);
// Abandons a rewound run for its system call; a plain child will repeat it.
void __lurcher_refuse_run(long call);
void __lurcher_reply(void);
// In a child: finishes the run and begins the next, or ends the process.
void __lurcher_next_run(uint32_t status, uint32_t code, bool last);

// input.c
void __lurcher_place_input(const uint8_t *data, size_t size);

// files.c
void __lurcher_files_setup(void);
// Undoes what earlier runs have written. Ends the process if that takes a new one.
void __lurcher_files_begin_run(void);
void __lurcher_files_finish_run(uint64_t duration_ns);
// False for a child that has files of its own, which a fresh run would take away.
bool __lurcher_files_may_park(void);

// watch.c
// Ends the server and its children.
_Noreturn void __lurcher_leave(void);
void __lurcher_watch_setup(void);
void __lurcher_watch_pause(void);
void __lurcher_watch_adopt(void);
void __lurcher_watch(int child, uint64_t first_serial);
// Wakes and watches the parked child, if there is one.
bool __lurcher_watch_parked(void);

// processes.c
struct lurcher_usage {
  bool runnable;
  uint64_t resident;
};
uint64_t __lurcher_cpu_time(int child);
struct lurcher_usage __lurcher_usage(int child);
void __lurcher_kill_strays(void);

// What tells the three programs apart. Each member may be NULL.
struct lurcher_role {
  // At the fork point without a driver of ours.
  void (*alone)(void);
  // At the fork point, in the server.
  void (*setup)(void);
  // In each new child.
  void (*child)(void);
  // Forgets the previous run.
  void (*clear)(void);
  // Returns the run's novelty. If that is none, and keep is not set, it clears.
  uint32_t (*judge)(bool keep);
  // Goes round a persistent loop; false ends it. The first pass is number 0.
  bool (*loop)(uint64_t pass, uint64_t limit);
  // Runs a harness on inputs for ever, or returns if there is no fuzzer.
  void (*feed)(int (*test)(const uint8_t *, size_t));
  // A child handles LURCHER_SIGNAL by recording its stack.
  bool records_stack;
};
extern const struct lurcher_role __lurcher_role;

// hits.c. Returns the new hit's index, or -1 if it was not recorded.
int __lurcher_add_hit(uint32_t check, uint64_t left, uint64_t right);
void __lurcher_clear_hits(void);

#pragma GCC visibility pop

static inline struct lurcher_slot *current_slot(void) {
  return &__lurcher_shared->slots[__lurcher_shared->control.cursor];
}

#endif
