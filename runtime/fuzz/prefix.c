// Moves the fork point from the start of main past the prefix: what the program does before it
// first uses its input. The kernel hands each system call of the prefix to a signal handler,
// which carries it out or makes it the fork point. A scout goes first, since a server cannot
// turn back once it has met a call that its children could not share.
#define _GNU_SOURCE
#include "memory/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
  // A prefix that opens no file and takes less than this is not worth skipping.
  LEAST_NS = 1000000,
  MOST_SECONDS = 10,
  RESTORER_SIZE = 16,
};

// What a system call means for the prefix.
enum effect {
  FORBIDS, // its children could not share it, and the C library may hold locks around it
  HARMLESS,
  OPENS, // harmless if the descriptor is closed again, since children would share its offset
  CLOSES,
  ENDS, // each run must make it for itself
};

// The fork point is the end of the prefix, or else the opening with this number, from 1.
static struct plan {
  bool worthwhile;
  uint32_t opening;
} *plan;

static bool scouting, has_waited;
static volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
static uint32_t openings, open_count;
static uint64_t began;
static struct sigaction displaced;
static char input_folder[PATH_MAX];

// The edges that the prefix has taken, which belong to every run.
static uint32_t *edges, edge_count;

static bool may_be_input(long path) {
  const char *name = (const char *)path;
  return name && (strstr(name, input_folder) || strstr(name, "stdin") || strstr(name, "/fd/"));
}

static enum effect of_opening(long path, long flags) {
  return may_be_input(path) || (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) ? ENDS : OPENS;
}

static enum effect ends_if(bool condition) { return condition ? ENDS : HARMLESS; }

static enum effect effect_of(long call, const long *arguments) {
  int first = (int)arguments[0];
  switch (common_call(call, first)) {
  case SYS_open:
    return of_opening(arguments[0], arguments[1]);
  case SYS_openat:
    return of_opening(arguments[1], arguments[2]);
  case SYS_socket: // as for the C library's look-up of a user
    return OPENS;
  case SYS_close:
    return first > STDERR_FILENO && open_count ? CLOSES : ENDS;
  case SYS_stat64:
  case SYS_lstat64:
  case SYS_access:
  case SYS_readlink:
    return ends_if(may_be_input(arguments[0]));
  case SYS_fstatat64:
  case SYS_statx:
  case SYS_faccessat:
  case SYS_faccessat2:
  case SYS_readlinkat:
    return ends_if(first == STDIN_FILENO || may_be_input(arguments[1]));
  case SYS_read:
  case SYS_readv:
  case SYS_pread64:
  case SYS_lseek:
  case SYS_fstat64:
  case SYS_fadvise64:
  case SYS_getdents64:
  case SYS_connect:
    return ends_if(first == STDIN_FILENO);
  case SYS_write:
  case SYS_writev:
    return first == STDOUT_FILENO || first == STDERR_FILENO ? HARMLESS : FORBIDS;
  case SYS_ioctl:
    return ends_if(arguments[1] != TCGETS && arguments[1] != TIOCGWINSZ);
  case SYS_fcntl:
    return ends_if(arguments[1] != F_GETFD && arguments[1] != F_SETFD && arguments[1] != F_GETFL);
  case SYS_mmap:
    return ends_if((!(arguments[3] & MAP_ANONYMOUS) && (int)arguments[4] == STDIN_FILENO) ||
                   ((arguments[3] & MAP_SHARED) && (arguments[2] & PROT_WRITE)));
  case SYS_rt_sigaction: // the server sets these for itself
    return ends_if(first == SIGSYS || first == SIGCHLD || first == LURCHER_SIGNAL);
  case SYS_prlimit64:
    return ends_if(arguments[2]);
  case SYS_nanosleep:
  case SYS_clock_nanosleep:
    has_waited = true;
    return HARMLESS;
  case SYS_brk:
  case SYS_munmap:
  case SYS_mremap:
  case SYS_mprotect:
  case SYS_madvise:
  case SYS_futex:
  case SYS_getcwd:
  case SYS_getrandom:
  case SYS_getuid:
  case SYS_geteuid:
  case SYS_getgid:
  case SYS_getegid:
  case SYS_uname:
  case SYS_sysinfo:
  case SYS_sched_getaffinity:
  case SYS_clock_gettime:
  case SYS_getrlimit:
  case SYS_getrusage:
  case SYS_times:
    return HARMLESS;
  case SYS_creat:
  case SYS_mkdir:
  case SYS_unlink:
  case SYS_rename:
  case SYS_chdir:
  case SYS_umask:
  case SYS_dup:
  case SYS_dup2:
  case SYS_dup3:
  case SYS_pipe2:
  case SYS_poll:
  case SYS_pselect6:
  case SYS_getpid:
  case SYS_alarm:
  case SYS_setitimer:
    return ENDS;
  default:
    return FORBIDS;
  }
}

// A new process has used no CPU time.
static bool has_done_enough(void) {
  struct timespec used = {0};
  SYS(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
  return openings > 0 || has_waited || nanoseconds(used) >= LEAST_NS;
}

static void scout(enum effect effect) {
  if (effect == FORBIDS)
    plan->worthwhile = false;
  else if (!open_count && (effect == OPENS || effect == ENDS))
    *plan = (struct plan){has_done_enough(), effect == OPENS ? openings + 1 : 0};
  if (effect == FORBIDS || effect == ENDS)
    exit_now(effect == ENDS ? 0 : 1);
}

static void keep_edges(void) {
  edges = share(__lurcher_edge_count * sizeof *edges);
  for (uint32_t edge = 0; edge < __lurcher_edge_count; edge++)
    if (__lurcher_map[edge])
      edges[edge_count++] = edge;
}

void __lurcher_add_prefix_edges(void) {
  for (uint32_t i = 0; i < edge_count; i++)
    if (!__lurcher_map[edges[i]])
      __lurcher_map[edges[i]] = 1;
}

// Returns in each run. The handler's return then sets the mask and the stack that its context has.
static void fork_here(ucontext_t *context) {
  SYS(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
  __sigaction(SIGSYS, &displaced, NULL);
  __lurcher_shared->control.prefix_ns = now() - began;
  keep_edges();
  __lurcher_serve();
  SYS(SYS_sigaltstack, 0, &context->uc_stack);
  SYS(SYS_rt_sigprocmask, SIG_BLOCK, 0, &context->uc_sigmask, sizeof(uint64_t));
  __lurcher_enter_child();
}

static void on_call(int number, siginfo_t *info, void *context) {
  (void)number;
  // The first signal is our own. It shows where handlers return, by a call that must pass.
  if (info->si_code <= 0) {
    if (SYS(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
            __builtin_return_address(0), RESTORER_SIZE, &dispatch) == 0)
      dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
    return;
  }
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const long arguments[6] = {SYSTEM_CALL_ARGUMENTS(registers)};
  enum effect effect = effect_of(info->si_syscall, arguments);
  if (scouting)
    scout(effect);
  openings += effect == OPENS;
  if (effect == FORBIDS || effect == ENDS ||
      (!scouting && effect == OPENS && openings == plan->opening)) {
    int error = errno;
    fork_here(context);
    errno = error;
    // As for a restart: the number is still in its register.
    enum { CALL_SIZE = 2 };
    registers[REG_IP] -= CALL_SIZE;
    return;
  }
  long result = system_call(info->si_syscall, arguments[0], arguments[1], arguments[2],
                            arguments[3], arguments[4], arguments[5]);
  open_count += (effect == OPENS && result >= 0) - (effect == CLOSES && result == 0);
  registers[REG_RESULT] = result;
  dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
}

// Returns false on a kernel that cannot do this.
static bool trap_calls(void) {
  struct sigaction trap = {.sa_sigaction = on_call, .sa_flags = SA_SIGINFO | SA_NODEFER};
  __sigaction(SIGSYS, &trap, &displaced);
  SYS(SYS_tgkill, SYS(SYS_getpid), SYS(SYS_gettid), SIGSYS);
  return dispatch == SYSCALL_DISPATCH_FILTER_BLOCK;
}

static bool scout_succeeds(long child) {
  int status = 1;
  const uint64_t deadline = now() + MOST_SECONDS * 1000000000ull;
  while (SYS(SYS_wait4, child, &status, WNOHANG) == 0) {
    if (now() > deadline)
      SYS(SYS_kill, child, SIGKILL);
    SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = 200000});
  }
  return status == 0 && plan->worthwhile;
}

bool __lurcher_skip_prefix(void) {
  if (!has_option(LURCHER_SKIP_PREFIX) || __lurcher_has_company())
    return false;
  strcpy(input_folder, __lurcher_input_path());
  dirname(input_folder);
  plan = share(sizeof *plan);
  // Later the C library may be inside a call that holds the locks that this needs.
  __lurcher_economise();
  long child = SYS(SYS_fork);
  if (child == 0) {
    scouting = true;
    SYS(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    SYS(SYS_setrlimit, RLIMIT_CORE, &(struct rlimit){0});
    if (!trap_calls())
      exit_now(1);
    return true;
  }
  if (child < 0 || !scout_succeeds(child))
    return false;
  memset(__lurcher_map, 0, __lurcher_edge_count);
  began = now();
  return trap_calls();
}

void __lurcher_refuse_prefix(void) {
  if (scouting)
    exit_now(1);
}
