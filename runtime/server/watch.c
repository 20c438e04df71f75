// The server's watch over a child: its time, its memory, and its end.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
  // A tick is a third of the time-out, within these bounds.
  LEAST_TICK_NS = 1000000,
  MOST_TICK_NS = 5000000,
  // Ticks between two looks at the memory of a child whose runs are short.
  MEMORY_TICKS = 20,
  // Ticks that a child gets to record its stack, or to rewind.
  STACK_TICKS = 40,
  REWIND_TICKS = 3,
};

// The time that a child which was forked early may take to reach the fork point.
static const uint64_t start_limit_ns = 60000000000;

static int driver, server, timer;
static volatile int watched;
// A long-lived child that has stopped while fresh ones run, and its mode.
static int parked;
static uint32_t parked_mode;
static uint64_t tick_ns;
// The time that the last such child took.
static uint64_t start_ns;
// Processes started before the fork point serve every run, and must live.
static bool has_helpers;

void __lurcher_leave(void) {
  if (watched)
    SYS(SYS_kill, watched, SIGKILL);
  __lurcher_kill_strays();
  exit_now(0);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  // Any other is a tick, which has only to interrupt a wait.
  if (info->si_code == SI_USER && info->si_pid == driver && SYS(SYS_getpid) == server)
    __lurcher_leave();
}

void __lurcher_watch_setup(void) {
  driver = (int)SYS(SYS_getppid);
  server = (int)SYS(SYS_getpid);
  has_helpers = SYS(SYS_waitid, P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  __sigaction(LURCHER_SIGNAL, &action, NULL);
  uint64_t mask = 1ull << (LURCHER_SIGNAL - 1);
  SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, 0, sizeof mask);
  // Neither an ignored SIGCHLD nor a handler may take a child's status from us.
  __sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  SYS(SYS_prctl, PR_SET_PDEATHSIG, LURCHER_SIGNAL);
  SYS(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = LURCHER_SIGNAL};
  event._sigev_un._tid = (int)SYS(SYS_gettid);
  long error = SYS(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
  if (error)
    __lurcher_fail("create a timer", error);
}

static void set_tick(uint64_t period_ns) {
  if (tick_ns == period_ns)
    return;
  tick_ns = period_ns;
  struct timespec period = {.tv_nsec = (long)period_ns};
  struct itimerspec setting = {period, period};
  SYS(SYS_timer_settime, timer, 0, &setting);
}

static void keep_ticking(void) {
  uint64_t period = __lurcher_shared->control.timeout_ns / 3 / LEAST_TICK_NS * LEAST_TICK_NS;
  set_tick(period < LEAST_TICK_NS ? LEAST_TICK_NS : period > MOST_TICK_NS ? MOST_TICK_NS : period);
}

void __lurcher_watch_pause(void) { set_tick(0); }

void __lurcher_watch_adopt(void) {
  // As the first process of a namespace the server takes all others with it,
  // and none of them can signal it.
  if (server == 1)
    return;
  SYS(SYS_setpgid, 0, 0);
  SYS(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
}

struct watch {
  uint64_t serial;          // the run that was under way at the last tick
  uint64_t wall_ns, cpu_ns; // the clocks at that tick
  uint64_t spent_ns;
  uint32_t ticks;
  uint32_t verdict; // LURCHER_EXITED until the run has met a limit
  uint32_t grace;
  bool starting, killed;
};

// A run is charged for computing and for sleeping, but not for waiting for a
// core, so a loaded machine causes no time-outs.
static uint32_t examine(struct watch *watch, int child) {
  struct lurcher_control *control = &__lurcher_shared->control;
  uint64_t started = __atomic_load_n(&control->started, __ATOMIC_ACQUIRE);
  uint64_t serial = control->serial, wall_ns = now(), cpu_ns = __lurcher_cpu_time(child);
  uint64_t passed = wall_ns - watch->wall_ns;
  uint64_t computed = cpu_ns > watch->cpu_ns ? cpu_ns - watch->cpu_ns : 0;
  watch->wall_ns = wall_ns;
  watch->cpu_ns = cpu_ns;
  bool was_starting = watch->starting;
  watch->starting = __atomic_load_n(&control->starting, __ATOMIC_ACQUIRE);
  if (was_starting && !watch->starting) {
    start_ns = watch->spent_ns;
    watch->spent_ns = 0;
    return LURCHER_EXITED;
  }
  if (!started || serial != watch->serial) {
    // Of what the child has computed since the last tick, this run has done at
    // least what does not fit into the time before its start.
    uint64_t before = started && wall_ns - started < passed ? passed - (wall_ns - started) : passed;
    watch->spent_ns = computed > before ? computed - before : 0;
    watch->serial = serial;
    watch->verdict = LURCHER_EXITED;
    // Leaks add up in a long-lived child, and are no fault of one input.
    if (started && ++watch->ticks % MEMORY_TICKS == 0 &&
        __lurcher_usage(child).resident > control->memory_limit / 2)
      control->retire = true;
    return LURCHER_EXITED;
  }
  if (watch->verdict != LURCHER_EXITED || control->awaiting)
    return watch->verdict;
  struct lurcher_usage usage = __lurcher_usage(child);
  // If this tick is late, a child that sleeps now may have been waiting for a core.
  watch->spent_ns += usage.runnable || computed > tick_ns ? computed : tick_ns;
  if (usage.resident > control->memory_limit)
    return LURCHER_OUT_OF_MEMORY;
  if (control->child_crashed) // its parent may wait for it for ever
    return LURCHER_CRASHED;
  if (watch->starting)
    return watch->spent_ns >= start_limit_ns ? LURCHER_TIMED_OUT : LURCHER_EXITED;
  control->spent_ns = watch->spent_ns;
  if (watch->spent_ns > control->most_spent_ns)
    control->most_spent_ns = watch->spent_ns;
  // Killing a persistent child does not pay until it has lost the time of a new start.
  uint64_t limit_ns = control->timeout_ns + (control->mode == LURCHER_PERSISTENT ? start_ns : 0);
  return watch->spent_ns >= limit_ns ? LURCHER_TIMED_OUT : LURCHER_EXITED;
}

static void tick(struct watch *watch, int child) {
  struct lurcher_control *control = &__lurcher_shared->control;
  keep_ticking();
  uint32_t verdict = examine(watch, child);
  if (verdict == LURCHER_EXITED)
    return;
  if (watch->verdict == LURCHER_EXITED) {
    watch->verdict = verdict;
    bool rewinds = control->mode == LURCHER_REWOUND && verdict == LURCHER_TIMED_OUT;
    bool records = has_option(LURCHER_REPORT) && verdict != LURCHER_CRASHED;
    watch->grace = records ? STACK_TICKS : rewinds ? REWIND_TICKS : 0;
    control->overdue = watch->serial;
    if (watch->grace)
      SYS(SYS_kill, child, LURCHER_SIGNAL);
  }
  if (watch->grace) {
    watch->grace--;
    return;
  }
  watch->killed = true;
  SYS(SYS_kill, child, SIGKILL);
}

void __lurcher_watch(int child, uint64_t first_serial) {
  struct lurcher_control *control = &__lurcher_shared->control;
  struct watch watch = {.wall_ns = now(), .cpu_ns = first_serial ? 0 : __lurcher_cpu_time(child)};
  int status = 0;
  watched = child;
  keep_ticking();
  for (long ended;
       (ended = SYS(SYS_wait4, -1, &status, WUNTRACED)) != child || WIFSTOPPED(status);) {
    if (ended == -EINTR) {
      if (!watch.killed)
        tick(&watch, child);
    } else if (ended < 0) {
      __lurcher_fail("wait for a child", ended);
    } else if (ended == parked) {
      parked = 0;
    } else if (ended == child && control->parking) {
      control->parking = false;
      parked = child;
      parked_mode = control->mode;
      return;
    }
  }
  watched = 0;
  if (control->started && WIFEXITED(status) && watch.verdict == LURCHER_EXITED)
    __lurcher_await_children();
  if (!has_helpers && !parked)
    __lurcher_kill_strays();

  // The kernel sends SIGKILL when a container or the machine is out of memory.
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && !watch.killed) {
    watch.verdict = LURCHER_OUT_OF_MEMORY;
    watch.serial = control->serial;
  }
  // A child that ended between runs, or was killed for a run that it then
  // finished, leaves its input for the next child. It may have died in the
  // middle of a reply. Memory is blamed only on a child's first run.
  bool limited = watch.verdict != LURCHER_EXITED && watch.serial == control->serial;
  bool leaked = watch.verdict == LURCHER_OUT_OF_MEMORY && watch.serial != first_serial &&
                !has_option(LURCHER_FRESH);
  if (!control->started || (watch.killed && !limited) || leaked) {
    control->started = 0;
    SYS(SYS_futex, &control->reply, FUTEX_WAKE, 1);
  } else if (limited) {
    __lurcher_finish_run(watch.verdict, SIGKILL);
  } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS &&
             control->mode == LURCHER_REWOUND) {
    __lurcher_refuse_run(SYS_rt_sigprocmask); // a trap kills if its signal is blocked
  } else if (WIFSIGNALED(status)) {
    __lurcher_finish_run(LURCHER_CRASHED, WTERMSIG(status));
  } else {
    __lurcher_finish_run(LURCHER_EXITED, WEXITSTATUS(status));
  }
}

bool __lurcher_watch_parked(void) {
  int child = parked;
  if (!child)
    return false;
  parked = 0;
  __lurcher_shared->control.mode = parked_mode;
  SYS(SYS_kill, child, SIGCONT);
  __lurcher_watch(child, 0);
  return true;
}
