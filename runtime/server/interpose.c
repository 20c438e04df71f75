// Stands in for the library functions by which a program could keep a failure to
// itself. Shared libraries bind to these too. A program's own definition of one
// comes first in the link, and wins. Those that ASan does not define are weak, so
// that an object without bitcode may use their names too.
#define _GNU_SOURCE
#include "server/signals.h"

#include <errno.h>
#include <stdlib.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  return __lurcher_set_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
  if (handler == SIG_ERR) {
    errno = EINVAL;
    return SIG_ERR;
  }
  return __lurcher_set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// The signals that siginterrupt has made interrupt system calls.
static uint64_t interrupting;

__attribute__((weak)) int siginterrupt(int number, int interrupts) {
  struct sigaction action;
  if (__lurcher_set_action(number, NULL, &action) != 0)
    return -1;
  interrupting = (interrupting & ~SIGNAL_BIT(number)) | (interrupts ? SIGNAL_BIT(number) : 0);
  action.sa_flags = (action.sa_flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
  return __lurcher_set_action(number, &action, NULL);
}

sighandler_t signal(int number, sighandler_t handler) {
  bool interrupts = number > 0 && number < NSIG && (interrupting & SIGNAL_BIT(number));
  return set_handler(number, handler, interrupts ? 0 : SA_RESTART);
}
sighandler_t bsd_signal(int, sighandler_t) __attribute__((weak, alias("signal")));
sighandler_t ssignal(int, sighandler_t) __attribute__((weak, alias("signal")));

// What signal means in strict ISO C.
sighandler_t __sysv_signal(int number, sighandler_t handler) {
  return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}
sighandler_t sysv_signal(int, sighandler_t) __attribute__((weak, alias("__sysv_signal")));

__attribute__((weak)) int sigignore(int number) {
  return set_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

__attribute__((weak)) sighandler_t sigset(int number, sighandler_t handler) {
  struct sigaction action = {.sa_handler = handler}, old;
  bool hold = handler == SIG_HOLD;
  if (__lurcher_set_action(number, hold ? NULL : &action, &old) != 0)
    return SIG_ERR;
  uint64_t bit = SIGNAL_BIT(number), blocked = 0;
  __lurcher_set_mask(hold ? SIG_BLOCK : SIG_UNBLOCK, &bit, &blocked);
  return blocked & bit ? SIG_HOLD : old.sa_handler;
}

int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
  return __lurcher_set_mask(how, (const uint64_t *)set, (uint64_t *)old);
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  int error = __lurcher_set_mask(how, (const uint64_t *)set, (uint64_t *)old);
  if (error)
    errno = error;
  return error ? -1 : 0;
}

// instrument.InsertStart calls this first in a program's own abort or __assert_fail.
void __lurcher_abort(void) {
  if (__lurcher_shared)
    SYS(SYS_tgkill, SYS(SYS_getpid), SYS(SYS_gettid), SIGABRT);
}

// std::set_terminate. A handler may not return, so all that it could do is hide the
// failure. The library's own stays in place, which names the exception and aborts.
typedef void (*terminate_handler)(void);
terminate_handler __lurcher_set_terminate(terminate_handler) __asm__("_ZSt13set_terminatePFvvE");

terminate_handler __lurcher_set_terminate(terminate_handler handler) {
  static terminate_handler latest = abort;
  return __atomic_exchange_n(&latest, handler ? handler : abort, __ATOMIC_RELAXED);
}
