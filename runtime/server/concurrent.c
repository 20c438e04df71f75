// The threads and processes that the program starts. They may still be at work on
// an input, and about to fail, when the thread that was given it has finished.
#define _GNU_SOURCE
#include "server/server.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  PAUSE_NS = 100000,
  // The longest wait for a run's processes or threads, which may never end.
  PATIENCE_NS = 300000000,
  // Without a report to make, waits in vain get one part in this many of the time.
  WASTE_SHARE = 20,
};

// Only newer versions of glibc have this.
__attribute__((weak)) extern char __libc_single_threaded;

pid_t __fork(void);

static bool has_forked;
// Set in a process that runs inputs, and in all that it forks.
static bool in_run;
static __thread bool parent_adds;

static void before_fork(void) {
  has_forked = true;
  in_run |= __lurcher_is_runner;
  if (in_run)
    __atomic_fetch_add(&__lurcher_shared->control.forks, 1, __ATOMIC_RELAXED);
}

// Takes the result of a fork, even of one that failed.
static void add_child(int32_t child) {
  struct lurcher_control *control = &__lurcher_shared->control;
  for (uint32_t i = 0; child > 0 && i < LURCHER_MAX_CHILDREN; i++)
    if (__atomic_compare_exchange_n(&control->children[i], &(int32_t){0}, child, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      break;
  __atomic_fetch_add(&control->child_count, 1, __ATOMIC_RELEASE);
}

// A child may be killed before it runs, so its parent adds it. Only one that the
// C library forks for itself, as in daemon, has to add itself.
pid_t fork(void) {
  parent_adds = true;
  pid_t child = __fork();
  parent_adds = false;
  if (in_run && child != 0)
    add_child(child);
  return child;
}

static void in_new_process(void) {
  __lurcher_is_runner = false;
  if (in_run && !parent_adds)
    add_child((int32_t)SYS(SYS_getpid));
}

void __lurcher_track_forks(void) { pthread_atfork(before_fork, NULL, in_new_process); }

bool __lurcher_has_threads(void) {
  enum { LINKS_WITH_ONE_THREAD = 3 };
  struct stat64 tasks = {0};
  if (&__libc_single_threaded && __libc_single_threaded)
    return false;
  SYS(SYS_stat64, "/proc/self/task", &tasks);
  return tasks.st_nlink > LINKS_WITH_ONE_THREAD;
}

static void pause_briefly(void) { SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS}); }

// A process that its parent has not waited for has ended all the same.
static bool has_ended(int32_t process) {
  long handle = SYS(SYS_pidfd_open, process, 0);
  if (handle < 0)
    return SYS(SYS_kill, process, 0) == -ESRCH;
  bool ended = SYS(SYS_poll, (&(struct pollfd){.fd = (int)handle, .events = POLLIN}), 1, 0) > 0;
  SYS(SYS_close, handle);
  return ended;
}

// A process counts a fork before it makes it, so none is missed if the count stays the same.
static bool children_have_ended(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  uint32_t known = __atomic_load_n(&control->child_count, __ATOMIC_ACQUIRE);
  bool ended = true;
  for (int i = 0; i < LURCHER_MAX_CHILDREN; i++) {
    if (control->children[i] > 0 && has_ended(control->children[i]))
      control->children[i] = 0;
    ended &= control->children[i] <= 0;
  }
  return ended && known >= __atomic_load_n(&control->forks, __ATOMIC_ACQUIRE);
}

// Each wait in vain moves wasted_until on, and the patience returns as time catches up.
static uint64_t patience(uint64_t began) {
  uint64_t until = __lurcher_shared->control.wasted_until;
  uint64_t owed = until > began ? (until - began) / WASTE_SHARE / 2 : 0;
  if (has_option(LURCHER_REPORT) && __lurcher_shared->control.sequence_length <= 1)
    return PATIENCE_NS;
  return owed < PATIENCE_NS ? PATIENCE_NS - owed : 0;
}

static void await(bool (*is_over)(void)) {
  struct lurcher_control *control = &__lurcher_shared->control;
  uint64_t began = now(), allowed = patience(began);
  while (!control->child_crashed && !is_over()) {
    uint64_t waited = now() - began;
    if (waited >= allowed) {
      uint64_t until = control->wasted_until > began ? control->wasted_until : began;
      control->wasted_until = until + allowed * WASTE_SHARE;
      return;
    }
    pause_briefly();
  }
}

void __lurcher_await_children(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!control->forks)
    return;
  await(children_have_ended);
  control->forks = 0;
  for (int i = 0; i < LURCHER_MAX_CHILDREN; i++)
    control->children[i] = 0;
}

long __lurcher_read_thread_file(long tasks, const char *name, const char *file, char *text,
                                size_t size) {
  long folder = SYS(SYS_openat, tasks, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  long descriptor = SYS(SYS_openat, folder, file, O_RDONLY | O_CLOEXEC);
  long length = SYS(SYS_read, descriptor, text, size);
  SYS(SYS_close, descriptor);
  SYS(SYS_close, folder);
  return length;
}

// A thread's line is: number (name) state ...
static bool is_busy(long tasks, const char *name) {
  char line[64];
  long size = __lurcher_read_thread_file(tasks, name, "stat", line, sizeof line);
  for (long i = size - 3; i > 0; i--)
    if (line[i] == ')')
      return line[i + 2] == 'R';
  return false;
}

int __lurcher_count_threads(const char *task_folder, bool (*test)(long tasks, const char *name)) {
  _Alignas(struct dirent64) char entries[1024];
  int count = 0;
  long tasks = SYS(SYS_open, task_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (long size; (size = SYS(SYS_getdents64, tasks, entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size;) {
      const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
      count += entry->d_name[0] != '.' && test(tasks, entry->d_name);
      at += entry->d_reclen;
    }
  }
  SYS(SYS_close, tasks);
  return count;
}

int __lurcher_busy_threads(const char *task_folder) {
  return __lurcher_count_threads(task_folder, is_busy);
}

// Two looks, since work may pass from a thread not yet seen to one that was.
static bool others_are_idle(void) {
  return __lurcher_busy_threads("/proc/self/task") <= 1 &&
         __lurcher_busy_threads("/proc/self/task") <= 1;
}

// The wait is not charged to the run.
void __lurcher_await_threads(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!__lurcher_has_threads())
    return;
  control->awaiting = true;
  await(others_are_idle);
  control->awaiting = false;
}

bool __lurcher_has_company(void) {
  __lurcher_await_threads(); // one that has been joined may not have quite gone
  return __lurcher_has_threads() || (has_forked && SYS(SYS_waitid, P_ALL, 0, &(siginfo_t){0},
                                                       WEXITED | WNOHANG | WNOWAIT) == 0);
}
