// Sees each deadly signal before the program does. The kernel knows only our
// handler; the program's own are kept here, and called from it. A signal is a
// failure unless the program's handler returns and the program goes on.
#define _GNU_SOURCE
#include "server/signals.h"

#include <errno.h>
#include <linux/futex.h>
#include <ucontext.h>

enum {
  // Handlers that may be under way in a thread, if the program lets them nest.
  MAX_NESTING = 8,
  // Returns to an instruction that still faults, after which the handler mends nothing.
  MAX_REPEATS = 256,
};

// Those that an instruction raises. If one is blocked the kernel kills, and calls no handler.
static const uint64_t faults = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGBUS) |
                               SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV);

static bool catching;
static struct sigaction actions[SIGSEGV + 1];

static __thread struct {
  uint32_t nesting, repeats;
  greg_t repeated_at;
} this_thread;

static bool is_caught(int number) {
  return catching && number > 0 && number <= SIGSEGV &&
         (SIGNAL_BIT(number) & (faults | SIGNAL_BIT(SIGABRT)));
}

int __lurcher_set_action(int number, const struct sigaction *action, struct sigaction *old) {
  if (!is_caught(number))
    return __sigaction(number, action, old);
  struct sigaction previous = actions[number];
  if (action)
    actions[number] = *action;
  if (old)
    *old = previous;
  return 0;
}

int __lurcher_set_mask(int how, const uint64_t *set, uint64_t *old) {
  // glibc keeps these two for its threads.
  uint64_t kept = SIGNAL_BIT(32) | SIGNAL_BIT(33) | (catching ? faults : 0);
  uint64_t mask = set ? *set & ~(how == SIG_UNBLOCK ? 0 : kept) : 0;
  return (int)-SYS(SYS_rt_sigprocmask, how, set ? &mask : NULL, old, sizeof mask);
}

// A signal may come before a fork has returned, when __lurcher_is_runner is still set.
static bool is_runner(void) { return SYS(SYS_getpid) == __lurcher_runner; }

static _Noreturn void die_by_default(int number) {
  if (__lurcher_role.crash)
    __lurcher_role.crash(number);
  __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  __lurcher_set_mask(SIG_UNBLOCK, &(uint64_t){SIGNAL_BIT(number)}, NULL);
  SYS(SYS_tgkill, SYS(SYS_getpid), SYS(SYS_gettid), number);
  exit_now(128 + number);
}

void __lurcher_die(int number) {
  if (!is_runner())
    __lurcher_shared->control.child_crashed = true;
  die_by_default(number);
}

static _Noreturn void fail(int number, const siginfo_t *info, void *context) {
  if (__lurcher_claim_failure(number))
    __lurcher_record_signal(number, info, context);
  else if (!this_thread.nesting) // another thread may be recording its own failure
    __lurcher_await_threads();
  __lurcher_die(number);
}

static void call_handler(int number, siginfo_t *info, void *context) {
  struct sigaction action = actions[number];
  if (action.sa_flags & SA_RESETHAND)
    actions[number].sa_handler = SIG_DFL;
  // Our handler's return restores the mask. Rewinding and the limits need their signals.
  uint64_t mask;
  __builtin_memcpy(&mask, &action.sa_mask, sizeof mask);
  mask &= ~(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(LURCHER_SIGNAL));
  if (mask)
    __lurcher_set_mask(SIG_BLOCK, &mask, NULL);
  action.sa_sigaction(number, info, context);
}

// A futex call tries the access in the kernel, and changes nothing.
static bool is_accessible(const siginfo_t *info, const greg_t *registers) {
  enum { PAGE_FAULT_WRITE = 2, PAGE_FAULT_FETCH = 16 };
  uintptr_t word = (uintptr_t)info->si_addr & ~(uintptr_t)3;
  if ((info->si_signo != SIGSEGV && info->si_signo != SIGBUS) ||
      (registers[REG_ERR] & PAGE_FAULT_FETCH))
    return false;
  if (registers[REG_ERR] & PAGE_FAULT_WRITE)
    return SYS(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) != -EFAULT;
  return SYS(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) != -EFAULT;
}

// Whether a handler keeps returning to a fault that it has not mended.
static bool is_stuck(const siginfo_t *info, const greg_t *registers, greg_t fault_ip) {
  bool repeats = info->si_code > 0 && info->si_signo != SIGTRAP && registers[REG_IP] == fault_ip &&
                 !is_accessible(info, registers);
  this_thread.repeats =
      repeats && this_thread.repeated_at == fault_ip ? this_thread.repeats + 1 : 0;
  this_thread.repeated_at = fault_ip;
  return this_thread.repeats >= MAX_REPEATS;
}

// The failure is recorded first, and withdrawn if the handler returns.
static void try_handler(int number, siginfo_t *info, void *context) {
  struct lurcher_control *control = &__lurcher_shared->control;
  const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  greg_t fault_ip = registers[REG_IP];
  if (__atomic_fetch_add(&control->handlers, 1, __ATOMIC_RELAXED) == 0) {
    control->handled_signal = control->fatal ? control->fatal : (uint32_t)number;
    if (!control->fatal)
      __lurcher_record_signal(number, info, context);
  }
  this_thread.nesting++;
  call_handler(number, info, context);
  this_thread.nesting--;
  // A new run may have reset the count meanwhile.
  uint32_t count = control->handlers;
  while (count && !__atomic_compare_exchange_n(&control->handlers, &count, count - 1, false,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  if (is_stuck(info, registers, fault_ip))
    fail(number, info, context);
  if (!run_has_failed())
    __lurcher_shared->fault.description[0] = 0;
  control->resumes = true;
}

void __lurcher_on_deadly_signal(int number, siginfo_t *info, void *context) {
  const struct sigaction *action = &actions[number];
  bool sent = info->si_code <= 0, by_another = sent && info->si_pid != SYS(SYS_getpid);
  if (number == SIGABRT && !by_another) // abort goes on to kill, whatever a handler does
    fail(number, info, context);
  if (action->sa_handler == SIG_IGN && sent)
    return;
  bool handled = action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
  // A parent may end its child by any signal, and start-up code may probe by faults.
  if (handled && (by_another || __lurcher_shared->control.starting))
    call_handler(number, info, context);
  else if (by_another && !is_runner())
    die_by_default(number);
  else if (handled && this_thread.nesting < (action->sa_flags & SA_NODEFER ? MAX_NESTING : 1))
    try_handler(number, info, context);
  else
    fail(number, info, context);
}

void __lurcher_catch_signals(void) {
  static _Alignas(16) char stack[256 << 10]; // ASan clears its shadow
  SYS(SYS_sigaltstack, (&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}), 0);
  catching = true;
  struct sigaction ours = {.sa_sigaction = __lurcher_on_deadly_signal,
                           .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
  for (int number = 1; number <= SIGSEGV; number++)
    if (is_caught(number))
      __sigaction(number, &ours, &actions[number]);
  __lurcher_set_mask(SIG_UNBLOCK, &faults, NULL);
}
