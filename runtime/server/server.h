// What the parts of the fork server share with each other, and with the fuzz,
// sanitize and harness runtimes.
#ifndef LURCHER_SERVER_H
#define LURCHER_SERVER_H

#include "lurcher.h"
#include "server/system.h"

#include <signal.h>
#include <stdbool.h>

struct range {
  uintptr_t start, end;
};

#pragma GCC visibility push(hidden)

// Tells the server that its driver has gone or that time has passed, and a
// child that it is about to be killed.
enum { LURCHER_SIGNAL = 63 };

// Above the descriptors that programs use, so that theirs are numbered as usual.
enum { LURCHER_WRITER_DESCRIPTOR = 195 };

// glibc's sigaction, by the name that signals.c does not take over.
#pragma GCC visibility push(default)
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);
#pragma GCC visibility pop

// NULL without a driver.
extern struct lurcher_shared *__lurcher_shared;

// Set in the process that runs inputs, and not in any that it forks.
extern bool __lurcher_is_runner;
// That process, in it and in all that it forks.
extern int __lurcher_runner;

// Set before the fork point by a program that takes its input from memory.
extern bool __lurcher_is_harness;

typedef int lurcher_harness(const uint8_t *data, size_t size);

// harness/exit.c: from here on, the role hears of exit and quick_exit too.
void __lurcher_catch_exits(void);

// start.c
_Noreturn void __lurcher_fail(const char *step, long error);
// The two halves of the fork point. The first returns only in a child.
void __lurcher_serve(void);
void __lurcher_enter_child(void);

// runs.c. One run is await, begin, the program's own work, and finish. The
// server and a long-lived child take turns at this.
void __lurcher_await_request(void);
void __lurcher_begin_run(void);
void __lurcher_finish_run(uint32_t status, uint32_t code);
// Abandons a rewound run for its system call; a plain child will repeat it.
void __lurcher_refuse_run(long call);
// Ends the child, and leaves its run to the next.
_Noreturn void __lurcher_repeat_run(void);
void __lurcher_reply(void);
// In a child: finishes the run and begins the next, or ends the process.
void __lurcher_next_run(uint32_t status, uint32_t code, bool last);
// In a fresh child: begins the next input of a sequence, if there is one.
bool __lurcher_next_in_sequence(void);
// Starts the run anew in a child that was forked early and has reached the fork point.
void __lurcher_restart_run(void);

// history.c. Only a persistent child has a history.
void __lurcher_history_clear(void);
void __lurcher_history_add(void);
// Whether the history can take the next input and forget none.
bool __lurcher_history_has_room(void);

// signals.c. From the first call on, the runtime sees a deadly signal before the program does.
void __lurcher_catch_signals(void);
void __lurcher_on_deadly_signal(int number, siginfo_t *info, void *context);
// Ends the process by a signal, as the failure of its run.
_Noreturn void __lurcher_die(int number);

// fault.c. Returns whether this is the run's first failure, and so the one to record.
bool __lurcher_claim_failure(int number);
void __lurcher_record_fault(const char *description, uintptr_t top, uint64_t address, size_t size,
                            bool write);
// Adds to the run's errors that do not end it. Returns NULL if they are too many.
struct lurcher_survived *__lurcher_add_survived(const char *description,
                                                const struct lurcher_stack *stack, uint64_t size,
                                                uint64_t count);
void __lurcher_record_signal(int number, const siginfo_t *info, void *context);
// Makes the process record its stack and exit when it meets a limit.
void __lurcher_record_limits(void);
// An address in the function that throws when operator new fails, once it has.
extern uintptr_t __lurcher_allocation_thrower;

// stack.c. Records the stack from the innermost call of the function that holds
// top, or all of it if there is none. Returns whether one of the frames is in the
// function that holds the address sought.
bool __lurcher_record_stack(struct lurcher_stack *stack, uintptr_t top, uintptr_t sought);
void __lurcher_add_frame(struct lurcher_stack *stack, uintptr_t address);
// Whether the address is in a loaded file.
bool __lurcher_is_loaded(uintptr_t address);

// concurrent.c
void __lurcher_track_forks(void);
// Whether a child would lack threads, or share forked helpers, if it were forked now.
bool __lurcher_has_company(void);
// Gives the processes that the run forked the time to end, or to fail.
void __lurcher_await_children(void);
// Gives the other threads the time to finish the work that they were handed.
void __lurcher_await_threads(void);
// Counts the threads in a task folder of /proc that are running, or ready to.
int __lurcher_busy_threads(const char *task_folder);
// Counts those that pass a test, which gets the open folder and a thread's name in it.
int __lurcher_count_threads(const char *task_folder, bool (*test)(long tasks, const char *name));
long __lurcher_read_thread_file(long tasks, const char *name, const char *file, char *text,
                                size_t size);
bool __lurcher_has_threads(void);

// input.c
void __lurcher_place_input(const uint8_t *data, size_t size);

// arguments.c
bool __lurcher_has_options(void);
// How many bytes of an input are its file's.
size_t __lurcher_file_size(const uint8_t *input, size_t size);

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
  // In the server, perhaps before the C library's own constructors.
  void (*setup)(void);
  // At the start of main. Returns true if the role will find a later fork point.
  bool (*postpone)(void);
  // At the fork point: in the server, or in each child that was forked early.
  void (*prepare)(void);
  // In a server that is past the constructors, before each fork.
  void (*before_fork)(void);
  // At the fork point, in each new child.
  void (*child)(void);
  // Ends a run that has crashed, or returns if the process has to die.
  void (*crash)(int number);
  // Before each run, in the process that makes it or forks for it.
  void (*begin)(void);
  // Forgets the previous run.
  void (*clear)(void);
  // Returns the run's novelty. If that is none, and keep is not set, it clears.
  uint32_t (*judge)(bool keep);
  // Goes round a persistent loop; false ends it. The first pass is number 0.
  bool (*loop)(uint64_t pass, uint64_t limit);
  // Runs a harness on inputs for ever, or returns if there is no fuzzer.
  void (*feed)(int (*test)(const uint8_t *, size_t));
  // Otherwise calls the harness with its copy of an input,
  void (*test)(lurcher_harness *test, uint8_t *copy, const uint8_t *input, size_t size);
  // and hears that the last input has run.
  void (*tested)(void);
  // Hears that a harness is ending its process by the function named, whose
  // handlers may have begun to run.
  void (*harness_exits)(const char *function, bool in_handler);
};
extern const struct lurcher_role __lurcher_role;

// hits.c. The caller is the address that the check's call returns to.
void __lurcher_add_hit(uint32_t check, uint64_t left, uint64_t right, void *caller);
void __lurcher_clear_hits(void);
// The check that failed last in this process, and an address in its call.
extern uint32_t __lurcher_last_check;
extern uintptr_t __lurcher_last_check_address;

#pragma GCC visibility pop

static inline struct lurcher_slot *current_slot(void) {
  return &__lurcher_shared->slots[__lurcher_shared->control.cursor];
}

static inline bool has_option(uint32_t option) {
  return __lurcher_shared->control.options & option;
}

// A handler that has not returned has exited, jumped away or is stuck.
static inline bool run_has_failed(void) {
  return __lurcher_shared->control.fatal | __lurcher_shared->control.handlers;
}

#endif
