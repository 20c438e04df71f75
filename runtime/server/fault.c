// Records the failure that ends a run, or where it met a limit, for the driver's report.
#define _GNU_SOURCE
#include "server/server.h"

#include <string.h>
#include <ucontext.h>

uintptr_t __lurcher_allocation_thrower;

bool __lurcher_claim_failure(int number) {
  struct lurcher_control *control = &__lurcher_shared->control;
  uint32_t none = 0;
  return __atomic_compare_exchange_n(&control->fatal, &none, number, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED) &&
         !control->handlers;
}

void __lurcher_record_fault(const char *description, uintptr_t top, uint64_t address, size_t size,
                            bool write) {
  struct lurcher_shared *shared = __lurcher_shared;
  struct lurcher_fault *fault = &shared->fault;
  *fault = (struct lurcher_fault){.address = address, .size = size, .write = write};
  fault->hit_count = shared->control.hit_count;
  strncpy(fault->description, description, sizeof fault->description - 1);
  if (!__lurcher_record_stack(&fault->stack, top, __lurcher_last_check_address))
    return;
  for (uint32_t i = 0; i < shared->control.hit_count && i < LURCHER_MAX_HITS; i++)
    if (shared->hits[i].check == __lurcher_last_check)
      fault->last_hit = i + 1;
}

struct lurcher_survived *__lurcher_add_survived(const char *description,
                                                const struct lurcher_stack *stack, uint64_t size,
                                                uint64_t count) {
  uint32_t index =
      __atomic_fetch_add(&__lurcher_shared->control.survived_count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_SURVIVED)
    return NULL;
  struct lurcher_survived *survived = &__lurcher_shared->survived[index];
  *survived = (struct lurcher_survived){.size = size, .count = count, .stack = *stack};
  strncpy(survived->description, description, sizeof survived->description - 1);
  return survived;
}

static const char *const signal_names[] = {
    [SIGILL] = "ILL", [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",
    [SIGBUS] = "BUS", [SIGFPE] = "FPE",   [SIGSEGV] = "SEGV",
};

static void describe_signal(int number, const siginfo_t *info, greg_t *registers) {
  enum { PAGE_FAULT_WRITE = 2, STACK_REACH = 1 << 16 };
  // The kernel names no address for a pointer that is not canonical.
  bool named = info->si_code > 0 && info->si_code != SI_KERNEL;
  uint64_t address = named ? (uintptr_t)info->si_addr : UINT64_MAX;
  greg_t ip = registers[REG_IP], sp = registers[REG_SP];
  const char *description = signal_names[number];
  bool write = false;
  if (number == SIGSEGV) {
    write = registers[REG_ERR] & PAGE_FAULT_WRITE;
    if (address < ADDRESS_END && address - (uintptr_t)sp + LURCHER_PAGE < STACK_REACH) {
      description = "stack-overflow";
    } else if (address == (uintptr_t)ip && __lurcher_is_loaded(*(uintptr_t *)sp)) {
      // A call through a bad pointer: unwind from the caller.
      registers[REG_IP] = *(greg_t *)sp - 1;
      registers[REG_SP] += (greg_t)sizeof(greg_t);
    }
  }
  uintptr_t top = (uintptr_t)registers[REG_IP];
  // An exception that nothing catches leaves its thrower on the stack.
  if (number == SIGABRT && __lurcher_allocation_thrower &&
      __lurcher_record_stack(&__lurcher_shared->fault.stack, 0, __lurcher_allocation_thrower)) {
    description = "out-of-memory";
    top = __lurcher_allocation_thrower;
  }
  __lurcher_record_fault(description, top, address, 0, write);
  // The program's own handler may yet resume it.
  registers[REG_IP] = ip;
  registers[REG_SP] = sp;
}

// Calls a function of three arguments on another stack, which the unwinder can leave again.
__attribute__((naked)) static void call_on_stack(int number, const siginfo_t *info,
                                                 greg_t *registers, void *function, char *top) {
  __asm__(CALL_ON_STACK_CODE);
}

// The program's own signal stack may be too small for the unwinder. Only the
// thread that has claimed the failure gets here.
void __lurcher_record_signal(int number, const siginfo_t *info, void *context) {
  static _Alignas(16) char stack[64 << 10];
  if (has_option(LURCHER_REPORT))
    call_on_stack(number, info, ((ucontext_t *)context)->uc_mcontext.gregs, describe_signal,
                  stack + sizeof stack);
}

static void on_limit(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  __lurcher_record_stack(&__lurcher_shared->interrupted, (uintptr_t)registers[REG_IP], 0);
  exit_now(0);
}

void __lurcher_record_limits(void) {
  struct sigaction action = {.sa_sigaction = on_limit, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  __sigaction(LURCHER_SIGNAL, &action, NULL);
}
