// Carries out the trapped system calls that can be undone, and undoes them.
#define _GNU_SOURCE
#include "fuzz/rewind.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

enum { MAX_OWNED = 1024, SMALL_MAPPING = 64 << 10, SIGNALS = 64, STANDARD_STREAMS = 3 };

// A trap costs ten system calls. So once a run has set the action of one of these
// signals, later children let it be set untold, and reset it after every run.
#define BIT(signal) (1u << ((signal) - 1))
static const uint32_t everyday_signals = BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGUSR1) |
                                         BIT(SIGUSR2) | BIT(SIGPIPE) | BIT(SIGALRM) | BIT(SIGTERM) |
                                         BIT(SIGCHLD);

// The kernel's struct sigaction.
struct action {
  uintptr_t handler, flags, restorer;
  uint64_t mask;
};

static struct effects {
  uint32_t first_free; // descriptor
  uint64_t signal_mask;
  struct action actions[SIGNALS];
  uint32_t free_actions;
  long umask;

  // What this run has changed.
  uint64_t changed_actions;
  bool changed_streams[STANDARD_STREAMS], changed_umask, set_alarm;
  size_t owned_count;
  struct range owned[MAX_OWNED];
} *effects;

static struct range pages_at(long address, long size) {
  return (struct range){(uintptr_t)address, (uintptr_t)address + whole_pages((size_t)size)};
}

static long own(long address, long size) {
  if (!is_error(address))
    effects->owned[effects->owned_count++] = pages_at(address, size);
  return address;
}

// What is unmapped in part stays listed; unmapping it twice does no harm.
static void disown(struct range range) {
  for (size_t i = effects->owned_count; i-- > 0;)
    if (range.start <= effects->owned[i].start && effects->owned[i].end <= range.end)
      effects->owned[i] = effects->owned[--effects->owned_count];
}

static bool change_memory(long call, const long *arguments, long *result) {
  struct range range = pages_at(arguments[0], arguments[1]);
  bool placed = call != SYS_mmap || (arguments[3] & MAP_FIXED);
  if ((placed && !__lurcher_snapshot_is_foreign(range)) || effects->owned_count == MAX_OWNED ||
      (call == SYS_mremap && (arguments[3] & ~MREMAP_MAYMOVE)))
    return false;
  bool small = call == SYS_mmap && (size_t)arguments[1] <= SMALL_MAPPING;
  *result =
      small ? __lurcher_snapshot_map_at_once(arguments) : __lurcher_untrapped(call, arguments);
  if (!is_error(*result) && (call == SYS_munmap || call == SYS_mremap))
    disown(range);
  if (call == SYS_mmap || call == SYS_mremap)
    own(*result, arguments[call == SYS_mmap ? 1 : 2]);
  return true;
}

static bool replace_descriptor(long call, const long *arguments, long *result) {
  uint32_t descriptor = (uint32_t)arguments[call == SYS_close ? 0 : 1];
  if (descriptor >= SAVED_STDIN && descriptor <= LURCHER_WRITER_DESCRIPTOR) {
    *result = -EBADF;
    return call == SYS_close;
  }
  if (descriptor < STANDARD_STREAMS)
    effects->changed_streams[descriptor] = true;
  else if (descriptor < effects->first_free)
    return false;
  *result = __lurcher_untrapped(call, arguments);
  return true;
}

static bool change_action(const long *arguments, long *result) {
  uint32_t index = (uint32_t)arguments[0] - 1;
  if (index + 1 == SIGSYS || (index + 1 == LURCHER_SIGNAL && arguments[1]))
    return false;
  if (index < SIGNALS && arguments[1] && !(effects->changed_actions >> index & 1)) {
    UNTRAPPED(SYS_rt_sigaction, index + 1, 0, (long)&effects->actions[index], sizeof(uint64_t));
    effects->changed_actions |= 1ull << index;
  }
  *result = __lurcher_untrapped(SYS_rt_sigaction, arguments);
  return true;
}

// Returns false if the call cannot be undone.
static bool carry_out(long call, const long *arguments, long *result) {
  switch (call) {
  case SYS_exit:
  case SYS_exit_group:
    __lurcher_rewind(LURCHER_EXITED, (uint8_t)arguments[0]);
  case SYS_brk:
    return (*result = (long)__lurcher_snapshot_set_break((uintptr_t)arguments[0])) != 0;
  case SYS_mmap:
  case SYS_munmap:
  case SYS_mremap:
  case SYS_mprotect:
  case SYS_madvise:
    return change_memory(call, arguments, result);
  case SYS_close:
  case SYS_dup2:
  case SYS_dup3:
    return replace_descriptor(call, arguments, result);
  case SYS_rt_sigaction:
    return change_action(arguments, result);
  case SYS_umask:
    effects->changed_umask = true;
    break;
  case SYS_alarm:
    effects->set_alarm = true;
    break;
  case SYS_prlimit64:
    if (arguments[2]) // a new limit
      return false;
    break;
  default:
    return false;
  }
  *result = __lurcher_untrapped(call, arguments);
  return true;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  (void)number;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const long arguments[6] = {SYSTEM_CALL_ARGUMENTS(registers)};
  long result = 0;
  if (info->si_code <= 0 || !carry_out(info->si_syscall, arguments, &result))
    __lurcher_rewind_refuse(info->si_code <= 0 ? SYS_kill : info->si_syscall);
  registers[REG_RESULT] = result;
}

// A run's descriptors are closed as a range, so none that it inherits may lie
// among them.
static bool find_descriptors(void) {
  struct pollfd all[SAVED_STDIN];
  for (int i = 0; i < SAVED_STDIN; i++)
    all[i] = (struct pollfd){.fd = i};
  if (SYS(SYS_poll, all, SAVED_STDIN, 0) < 0)
    return false;
  for (uint32_t i = 0; i < SAVED_STDIN; i++)
    if (!(all[i].revents & POLLNVAL) && effects->first_free++ != i)
      return false;
  return effects->first_free >= STANDARD_STREAMS &&
         SYS(SYS_close_range, effects->first_free, SAVED_STDIN - 1, 0) == 0;
}

bool __lurcher_effects_plan(void) {
  if (!(effects = __lurcher_snapshot_reserve(sizeof *effects)) || !find_descriptors())
    return false;
  SYS(SYS_rt_sigprocmask, SIG_BLOCK, 0, &effects->signal_mask, sizeof(uint64_t));
  effects->free_actions = __lurcher_shared->control.handled & everyday_signals;
  for (int index = 0; effects->free_actions >> index; index++)
    SYS(SYS_rt_sigaction, index + 1, 0, &effects->actions[index], sizeof(uint64_t));
  effects->umask = SYS(SYS_umask, 0);
  SYS(SYS_umask, effects->umask);
  return SYS(SYS_dup2, STDIN_FILENO, SAVED_STDIN) >= 0 &&
         SYS(SYS_dup2, STDOUT_FILENO, SAVED_OUTPUT) >= 0;
}

bool __lurcher_effects_trap(void) {
  sigaction(LURCHER_SIGNAL,
            &(struct sigaction){.sa_handler = __lurcher_rewind_if_overdue, .sa_flags = SA_RESTART},
            NULL);
  // A time-out must not come between a call and the note of how to undo it.
  struct sigaction trap = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_NODEFER};
  sigaddset(&trap.sa_mask, LURCHER_SIGNAL);
  return sigaction(SIGSYS, &trap, NULL) == 0 &&
         __lurcher_filter_install(effects->first_free, effects->free_actions);
}

bool __lurcher_effects_undo(void) {
  if (effects->set_alarm)
    UNTRAPPED(SYS_alarm, 0);
  if (effects->changed_umask)
    UNTRAPPED(SYS_umask, effects->umask);
  effects->set_alarm = effects->changed_umask = false;

  bool learnt = effects->changed_actions & everyday_signals;
  __lurcher_shared->control.handled |= effects->changed_actions;
  effects->changed_actions |= effects->free_actions;
  for (; effects->changed_actions; effects->changed_actions &= effects->changed_actions - 1) {
    int index = __builtin_ctzll(effects->changed_actions);
    UNTRAPPED(SYS_rt_sigaction, index + 1, (long)&effects->actions[index], 0, sizeof(uint64_t));
  }
  SYS(SYS_rt_sigprocmask, SIG_SETMASK, &effects->signal_mask, 0, sizeof(uint64_t));

  for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
    if (effects->changed_streams[stream])
      UNTRAPPED(SYS_dup2, stream == STDIN_FILENO ? SAVED_STDIN : SAVED_OUTPUT, stream);
    effects->changed_streams[stream] = false;
  }
  UNTRAPPED(SYS_close_range, effects->first_free, SAVED_STDIN - 1);
  UNTRAPPED(SYS_close_range, LURCHER_WRITER_DESCRIPTOR + 1, UINT32_MAX);

  while (effects->owned_count > 0) {
    struct range range = effects->owned[--effects->owned_count];
    UNTRAPPED(SYS_munmap, (long)range.start, (long)(range.end - range.start));
  }
  return !learnt;
}
