// The fork point: joins the driver, and forks a child whenever one is needed.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#pragma weak __lurcher_trace_begin

// Only newer versions of glibc have these.
__attribute__((weak)) pid_t _Fork(void);
__attribute__((weak)) extern char __libc_single_threaded;

#ifdef END_OF_DATA_CODE
__asm__(END_OF_DATA_CODE);
#endif

struct lurcher_shared *__lurcher_shared;
bool __lurcher_is_runner, __lurcher_is_harness;
int __lurcher_runner;

// The trace program needs nothing beyond one fresh child a run.
__attribute__((weak)) const struct lurcher_role __lurcher_role;

void __lurcher_fail(const char *step, long error) {
  if (__lurcher_shared) {
    struct lurcher_control *control = &__lurcher_shared->control;
    strncpy(control->failed_step, step, sizeof control->failed_step - 1);
    control->error = (uint32_t)-error;
  }
  exit_now(125);
}

// Runs early, since a program may close descriptors before a late fork point.
static void attach(void) {
  __lurcher_input_path();
  if (!getenv("LURCHER_SERVER"))
    return;
  unsetenv("LURCHER_SERVER");
  long address = SYS(SYS_mmap, 0, sizeof *__lurcher_shared, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_NORESERVE, LURCHER_SHARED_DESCRIPTOR, 0);
  if (is_error(address))
    __lurcher_fail("map the shared memory", address);
  SYS(SYS_close, LURCHER_SHARED_DESCRIPTOR);
  __lurcher_shared = (struct lurcher_shared *)address;
  __lurcher_track_forks();
}

// No signal tells of a driver that died before the server had asked for one, and in
// a namespace no parent can be seen. A driver that answers was alive after the asking.
// One that was only suspended starts another server.
static void await_welcome(void) {
  const uint64_t patience_ns = 3000000000;
  uint32_t *welcomed = &__lurcher_shared->control.welcomed;
  for (uint64_t began = now(); !__atomic_load_n(welcomed, __ATOMIC_ACQUIRE);) {
    if (now() - began > patience_ns)
      __lurcher_leave();
    SYS(SYS_futex, welcomed, FUTEX_WAIT, 0, &(struct timespec){.tv_nsec = 100000000});
  }
}

static void prepare(void) {
  // The unwinder's first use is slow and allocates, which a crash may not allow.
  __lurcher_record_stack(&__lurcher_shared->interrupted, 0, 0);
  if (__lurcher_role.prepare)
    __lurcher_role.prepare();
}

static void greet(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  struct rlimit no_core = {0, 0};
  SYS(SYS_setrlimit, RLIMIT_CORE, &no_core);
  __lurcher_watch_setup();
  __lurcher_files_setup();
  __lurcher_catch_signals();
  if (__lurcher_role.setup)
    __lurcher_role.setup();
  if (!has_option(LURCHER_FORK_EARLY)) {
    control->needs_early_fork = __lurcher_has_company();
    prepare();
  }
  // Until now standard error could explain a failure to start.
  if (!(control->options & LURCHER_KEEP_STDERR))
    SYS(SYS_dup2, STDOUT_FILENO, STDERR_FILENO);
  control->protocol = LURCHER_PROTOCOL;
  control->edge_count = __lurcher_edge_count;
  control->check_count = __lurcher_check_count;
  __lurcher_reply();
  await_welcome();
}

// A shortage of processes or memory is often over in a moment.
static int fork_patiently(void) {
  for (int attempt = 0;; attempt++) {
    // With one thread no lock needs a fork handler, and ASan's are very slow.
    int child = _Fork && &__libc_single_threaded && __libc_single_threaded ? _Fork() : fork();
    if (child >= 0)
      return child;
    if (attempt == 50)
      __lurcher_fail("fork", -errno);
    SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000000});
  }
}

void __lurcher_serve(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  greet();
  for (;;) {
    __lurcher_await_request();
    if (!(control->options & LURCHER_FRESH)) {
      if (__lurcher_watch_parked())
        continue;
      control->retire = control->doubtful = false;
    }
    control->mode = LURCHER_FORKED;
    control->starting = has_option(LURCHER_FORK_EARLY);
    if (!control->starting && __lurcher_role.before_fork)
      __lurcher_role.before_fork();
    __lurcher_begin_run();
    uint64_t serial = control->serial;
    int child = fork_patiently();
    if (child == 0)
      break;
    __lurcher_watch(child, serial);
  }
  __lurcher_watch_adopt();
}

#ifndef __PIC__ // a shared library can have no such hook
// A fork copies one thread only. So a program that starts others before its fork
// point is forked before any of its code has run, and each child starts its own.
static void serve_early(int argc, char **argv, char **envp) {
  (void)argc, (void)argv;
  if (!environ)
    environ = envp;
  attach();
  if (__lurcher_shared && has_option(LURCHER_FORK_EARLY))
    __lurcher_serve();
}

__attribute__((used,
               section(".preinit_array"))) static void (*const run_early)(int, char **,
                                                                          char **) = serve_early;
#endif

void __lurcher_enter_child(void) {
  __lurcher_is_runner = true;
  __lurcher_runner = (int)SYS(SYS_getpid);
  if (__lurcher_is_harness)
    __lurcher_shared->control.loops = true;
  if (has_option(LURCHER_REPORT))
    __lurcher_record_limits();
  if (__lurcher_trace_begin)
    __lurcher_trace_begin();
  if (__lurcher_role.child)
    __lurcher_role.child();
}

static void start(bool movable) {
  static bool started;
  if (started)
    return;
  started = true;
  int saved_errno = errno;
  attach();
  if (!__lurcher_shared) {
    if (__lurcher_role.alone)
      __lurcher_role.alone();
  } else if (has_option(LURCHER_FORK_EARLY)) {
    prepare();
    __lurcher_restart_run();
    __lurcher_enter_child();
  } else if (!movable || !__lurcher_role.postpone || !__lurcher_role.postpone()) {
    __lurcher_serve();
    __lurcher_enter_child();
  }
  errno = saved_errno;
}

void __lurcher_start(void) { start(!__lurcher_is_harness); }

// AFL++'s __AFL_INIT().
void __afl_manual_init(void) { start(false); }

// AFL++'s __AFL_LOOP(limit). The other programs go round only for a sequence.
int __afl_persistent_loop(unsigned limit) {
  static uint64_t passes;
  start(false);
  uint64_t pass = passes++;
  if (__lurcher_has_options())
    return pass == 0; // the next options need a new start of main
  if (__lurcher_shared)
    __lurcher_shared->control.loops = true;
  if (__lurcher_role.loop)
    return __lurcher_role.loop(pass, limit);
  return pass == 0 || __lurcher_next_in_sequence();
}
