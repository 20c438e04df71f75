// The sanitize program's part in the fork server: it records each failed check
// and the fault that ends a run, with their stacks.
#define _GNU_SOURCE
#include "sanitize/stack.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

// Weak, so that this file also links without ASan.
__attribute__((weak)) const char *__asan_get_report_description(void);
__attribute__((weak)) void *__asan_get_report_pc(void);
__attribute__((weak)) void *__asan_get_report_address(void);
__attribute__((weak)) int __asan_get_report_access_type(void);
__attribute__((weak)) size_t __asan_get_report_access_size(void);

static bool serving;
// The latest failure, repeats included.
static uint32_t last_check;
static uintptr_t last_address;

static void print_once(uint32_t check, uint64_t left, uint64_t right) {
  static uint8_t *printed;
  if (!printed)
    printed = calloc(__lurcher_check_count, 1);
  if (!printed || printed[check])
    return;
  printed[check] = 1;
  fprintf(stderr, "lurcher: check %u failed on %#lx and %#lx\n", check, left, right);
}

__attribute__((preserve_most)) void __lurcher_check_failed(uint32_t check, uint64_t left,
                                                           uint64_t right) {
  if (!__lurcher_shared)
    print_once(check, left, right);
  if (!serving)
    return;
  last_check = check;
  last_address = (uintptr_t)__builtin_return_address(0) - 1;
  if (__lurcher_shared->failed[check])
    return;
  int index = __lurcher_add_hit(check, left, right);
  if (index >= 0)
    __lurcher_record_stack(&__lurcher_shared->hit_stacks[index], last_address, 0);
}

// Only a run's first fault counts: ASan's own abort follows its report.
static void record_fault(const char *description, uintptr_t top, uintptr_t address, size_t size,
                         bool write) {
  struct lurcher_shared *shared = __lurcher_shared;
  struct lurcher_fault *fault = &shared->fault;
  if (fault->description[0])
    return;
  strncpy(fault->description, description, sizeof fault->description - 1);
  fault->address = address;
  fault->size = size;
  fault->write = write;
  if (!__lurcher_record_stack(&fault->stack, top, last_address))
    return;
  for (uint32_t i = 0; i < shared->control.hit_count && i < LURCHER_MAX_HITS; i++)
    if (shared->hits[i].check == last_check)
      fault->last_hit = i + 1;
}

// ASan calls this before it prints a report.
void __asan_on_error(void) {
  if (!serving)
    return;
  uintptr_t top = (uintptr_t)__asan_get_report_pc();
  top = (top ? top : (uintptr_t)__builtin_return_address(0)) - 1;
  record_fault(__asan_get_report_description(), top, (uintptr_t)__asan_get_report_address(),
               __asan_get_report_access_size(), __asan_get_report_access_type());
}

static const char *const deadly_signals[] = {
    [SIGILL] = "ILL", [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",
    [SIGBUS] = "BUS", [SIGFPE] = "FPE",   [SIGSEGV] = "SEGV",
};

static void on_deadly_signal(int number, siginfo_t *info, void *context) {
  enum { PAGE_FAULT_WRITE = 2, STACK_REACH = 1 << 16 };
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  // The kernel names no address for a pointer that is not canonical.
  bool named = info->si_code > 0 && info->si_code != SI_KERNEL;
  uintptr_t address = named ? (uintptr_t)info->si_addr : UINTPTR_MAX;
  const char *description = deadly_signals[number];
  bool write = false;
  if (number == SIGSEGV) {
    write = registers[REG_ERR] & PAGE_FAULT_WRITE;
    if (address - (uintptr_t)registers[REG_RSP] + LURCHER_PAGE < STACK_REACH) {
      description = "stack-overflow";
    } else if (address == (uintptr_t)registers[REG_RIP] &&
               __lurcher_is_loaded(*(uintptr_t *)registers[REG_RSP])) {
      // A call through a bad pointer: unwind from the caller.
      registers[REG_RIP] = *(greg_t *)registers[REG_RSP] - 1;
      registers[REG_RSP] += (greg_t)sizeof(greg_t);
    }
  }
  record_fault(description, (uintptr_t)registers[REG_RIP], address, 0, write);
  signal(number, SIG_DFL);
  raise(number);
}

static void on_limit(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  __lurcher_record_stack(&__lurcher_shared->interrupted, (uintptr_t)registers[REG_RIP], 0);
  exit_now(0);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND};
  sigaction(number, &action, NULL);
}

static void setup(void) {
  static char signal_stack[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  for (size_t number = 0; number < sizeof deadly_signals / sizeof *deadly_signals; number++) {
    struct sigaction old;
    if (deadly_signals[number] && sigaction((int)number, NULL, &old) == 0 &&
        old.sa_handler == SIG_DFL)
      handle((int)number, on_deadly_signal);
  }
  // The unwinder's first use is slow; let no child pay for it.
  __lurcher_record_stack(&__lurcher_shared->interrupted, 0, 0);
  __lurcher_shared->control.dirty = true;
  serving = true;
}

static void child(void) { handle(LURCHER_SIGNAL, on_limit); }

static void clear(void) {
  __lurcher_clear_hits();
  __lurcher_shared->fault = (struct lurcher_fault){0};
  __lurcher_shared->interrupted.depth = 0;
}

const struct lurcher_role __lurcher_role = {
    .setup = setup,
    .child = child,
    .clear = clear,
    .records_stack = true,
};
