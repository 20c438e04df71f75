// Calls the harness, and ends the process on a failure with libFuzzer's words and exit status.
#include "standalone/standalone.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SANITIZER_STATUS = 1, MEMORY_STATUS = 71, INTERRUPT_STATUS = 72 };

static struct {
  void (*on_failure)(const char *kind, const uint8_t *data, size_t size);
  pid_t process;
  pthread_t thread;
  const uint8_t *data;
  size_t size;
  // has_input outlasts in_harness, for the checks after a run.
  _Atomic bool in_harness, has_input, has_failed;
  _Atomic unsigned began;
  _Atomic long blocks;
  unsigned runs, slowest, leak_checks;
} watch;

// Counts from the first call. Differences are right for 49 days.
unsigned __lurcher_milliseconds(void) {
  static uint64_t first;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  uint64_t now = (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
  first = first ? first : now;
  return (unsigned)(now - first);
}

// getrusage would count the memory of the process that started this one.
static long peak_megabytes(void) {
  char text[4096] = "";
  int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  bool was_read = read(file, text, sizeof text - 1) > 0;
  close(file);
  const char *line = was_read ? strstr(text, "VmHWM:") : NULL;
  return line ? atol(line + strlen("VmHWM:")) >> 10 : 0;
}

void __lurcher_print_stats(void) {
  unsigned seconds = __lurcher_milliseconds() / 1000;
  if (__lurcher_command.print_final_stats)
    __lurcher_say("stat::number_of_executed_units: %u\n"
                  "stat::average_exec_per_sec:     %u\n"
                  "stat::new_units_added:          0\n"
                  "stat::slowest_unit_time_sec:    %u\n"
                  "stat::peak_rss_mb:              %ld\n",
                  watch.runs, seconds ? watch.runs / seconds : 0, watch.slowest / 1000,
                  peak_megabytes());
}

static bool is_own_process(void) { return getpid() == watch.process; }

// Only the first failure is reported, and its thread ends the process. Returns false if
// this thread or a sanitizer is at that already.
static bool claim_failure(void) {
  static __thread bool is_reporting;
  if (is_reporting)
    return false;
  is_reporting = true;
  if (atomic_exchange(&watch.has_failed, true))
    for (;;)
      pause();
  return !__sanitizer_acquire_crash_state || __sanitizer_acquire_crash_state();
}

static void record_failure(const char *kind) {
  if (atomic_exchange(&watch.has_input, false) && watch.on_failure)
    watch.on_failure(kind, watch.data, watch.size);
  __lurcher_print_stats();
}

static bool report(const char *summary, const char *detail) {
  if (!claim_failure())
    return false;
  if (__msan_scoped_disable_interceptor_checks)
    __msan_scoped_disable_interceptor_checks();
  __lurcher_say("==%d== ERROR: libFuzzer: %s%s\n", watch.process, summary, detail);
  if (__sanitizer_print_stack_trace && pthread_equal(pthread_self(), watch.thread))
    __sanitizer_print_stack_trace();
  __lurcher_say("SUMMARY: libFuzzer: %s\n", summary);
  return true;
}

static _Noreturn void end_by(const char *kind, long long status) {
  record_failure(kind);
  _exit((int)status);
}

static void on_sanitizer_death(void) {
  if (is_own_process() && watch.has_input)
    record_failure("crash");
}

static void on_deadly_signal(int number) {
  signal(number, SIG_DFL);
  if (!is_own_process() || !report("deadly signal", "")) {
    raise(number);
    return;
  }
  // The sanitize program gives the stack that a build without sanitizers cannot.
  int status = __lurcher_check_inputs(true);
  // libFuzzer always comes with a sanitizer's handler for these.
  bool is_fault = number == SIGSEGV || number == SIGBUS || number == SIGFPE;
  end_by("crash", status ? status : is_fault ? SANITIZER_STATUS : __lurcher_command.error_exitcode);
}

static void on_interrupt(int number) {
  if (!is_own_process()) {
    signal(number, SIG_DFL);
    raise(number);
    return;
  }
  __lurcher_say("==%d== libFuzzer: run interrupted; exiting\n", watch.process);
  __lurcher_print_stats();
  _exit(INTERRUPT_STATUS);
}

static void on_exit_call(void) {
  if (!watch.in_harness || !is_own_process())
    return;
  fflush(stdout);
  if (report("fuzz target exited", ""))
    end_by("crash", __lurcher_command.error_exitcode);
}

static void on_timeout(int number) {
  (void)number;
  char detail[64];
  snprintf(detail, sizeof detail, " after %lld seconds", __lurcher_command.timeout);
  if (report("timeout", detail))
    end_by("timeout", __lurcher_command.timeout_exitcode);
}

static void on_malloc(const volatile void *block, size_t size) {
  (void)block;
  watch.blocks++;
  long long limit = __lurcher_command.malloc_limit_mb;
  if (limit <= 0 || (long long)(size >> 20) < limit || !watch.in_harness || !is_own_process())
    return;
  char detail[64];
  snprintf(detail, sizeof detail, " (malloc(%zu))", size);
  if (report("out-of-memory", detail))
    end_by("oom", MEMORY_STATUS);
}

static void on_free(const volatile void *block) {
  (void)block;
  watch.blocks--;
}

static void check_memory(void) {
  long long limit = __lurcher_command.rss_limit_mb;
  long used = limit > 0 ? peak_megabytes() : 0;
  if (limit <= 0 || used <= limit || !watch.has_input)
    return;
  char detail[64];
  snprintf(detail, sizeof detail, " (used: %ldMb; limit: %lldMb)", used, limit);
  if (report("out-of-memory", detail))
    end_by("oom", MEMORY_STATUS);
}

static void check_time(void) {
  unsigned began = watch.began, spent = __lurcher_milliseconds() - began;
  long long limit = __lurcher_command.timeout;
  if (limit <= 0 || spent / 1000 < limit || !watch.in_harness || began != watch.began)
    return;
  // The harness's thread prints its stack, unless it blocks the signal.
  signal(SIGALRM, on_timeout);
  pthread_kill(watch.thread, SIGALRM);
  sleep(1);
  on_timeout(SIGALRM);
}

// A timer's signal would cut the harness's own sleeps and reads short.
static void *watch_limits(void *unused) {
  if (__msan_scoped_disable_interceptor_checks)
    __msan_scoped_disable_interceptor_checks();
  for (; !watch.has_failed; usleep(50000)) {
    check_memory();
    check_time();
  }
  return unused;
}

// A handler of the harness's or of a sanitizer's stays.
static void handle(int number, void (*handler)(int)) {
  struct sigaction old, action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
    sigaction(number, &action, NULL);
}

void __lurcher_watch_runs(void (*on_failure)(const char *kind, const uint8_t *data, size_t size)) {
  static _Alignas(16) char signal_stack[128 << 10];
  static const int deadly[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
  watch.on_failure = on_failure;
  watch.process = getpid();
  watch.thread = pthread_self();
  __lurcher_milliseconds();
  stack_t stack;
  if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  for (size_t i = 0; i < sizeof deadly / sizeof *deadly; i++)
    handle(deadly[i], on_deadly_signal);
  handle(SIGINT, on_interrupt);
  handle(SIGTERM, on_interrupt);
  atexit(on_exit_call);
  if (__sanitizer_set_death_callback)
    __sanitizer_set_death_callback(on_sanitizer_death);
  if (__sanitizer_install_malloc_and_free_hooks)
    __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  // The new thread must take none of the harness's signals.
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  pthread_t watcher;
  int error = pthread_create(&watcher, NULL, watch_limits, NULL);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
  if (error)
    __lurcher_refuse("cannot start the thread that watches the limits: %s", strerror(error));
}

// A check takes many milliseconds, and a harness with a cache would ask for one after each
// run. The check at exit remains. A merge keeps inputs that leak, as libFuzzer's does.
static void check_leaks(void) {
  enum { MOST_CHECKS = 1000 };
  if (!__lsan_do_recoverable_leak_check || !__lurcher_command.detect_leaks ||
      __lurcher_command.merge || watch.leak_checks++ >= MOST_CHECKS ||
      !__lsan_do_recoverable_leak_check() || !claim_failure())
    return;
  __lurcher_say("INFO: to ignore leaks on libFuzzer side use -detect_leaks=0.\n");
  end_by("leak", __lurcher_command.error_exitcode);
}

void __lurcher_run(const uint8_t *data, size_t size) {
  // An exact copy lets a sanitizer see a read past the end.
  uint8_t *copy = memcpy(__lurcher_resize(NULL, size), data, size);
  watch.data = data;
  watch.size = size;
  watch.runs++;
  watch.blocks = 0;
  watch.began = __lurcher_milliseconds();
  watch.has_input = watch.in_harness = true;
  if (__msan_scoped_enable_interceptor_checks) {
    __msan_scoped_enable_interceptor_checks();
    __msan_unpoison_param(2);
  }
  LLVMFuzzerTestOneInput(copy, size);
  if (__msan_scoped_disable_interceptor_checks)
    __msan_scoped_disable_interceptor_checks();
  watch.in_harness = false;
  if (!is_own_process()) // a child that the harness forked
    _exit(0);
  bool may_leak = watch.blocks > 0;
  unsigned spent = __lurcher_milliseconds() - watch.began;
  watch.slowest = spent > watch.slowest ? spent : watch.slowest;
  fflush(stdout); // a later failure would lose it
  if (memcmp(copy, data, size) != 0) {
    if (report("fuzz target overwrites its const input", ""))
      end_by("crash", __lurcher_command.error_exitcode);
  }
  free(copy);
  check_memory();
  if (may_leak)
    check_leaks();
  while (watch.has_failed) // another thread is reporting on this input
    pause();
  watch.has_input = false;
}
