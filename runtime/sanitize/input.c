// Sees that a harness has changed its input and, on request, which code did so.
#define _GNU_SOURCE
#include "sanitize/sanitize.h"

#include <string.h>
#include <ucontext.h>

enum {
  MAX_WRITERS = 32,
  // Each write costs two signals.
  MAX_WRITES = 20000,
  WIDEST_WRITE = 64,
  SINGLE_STEP = 0x100, // in the flags register
};

static const char description[] = "overwrite-input";

static struct {
  struct range input;
  // For each byte, 1 + the index of the last writer that began there.
  uint8_t *writer_at;
  struct writer {
    greg_t instruction, frame;
    struct lurcher_stack stack;
  } writers[MAX_WRITERS];
  uint32_t writer_count, writes;
} watch;

static __thread bool stepping;

static void protect_input(int protection) {
  SYS(SYS_mprotect, watch.input.start, watch.input.end - watch.input.start, protection);
}

static uint8_t identify_writer(const greg_t *registers) {
  greg_t instruction = registers[REG_IP], frame = registers[REG_SP];
  for (uint32_t i = 0; i < watch.writer_count && i < MAX_WRITERS; i++)
    if (watch.writers[i].instruction == instruction && watch.writers[i].frame == frame)
      return (uint8_t)(i + 1);
  uint32_t index = __atomic_fetch_add(&watch.writer_count, 1, __ATOMIC_RELAXED);
  if (index >= MAX_WRITERS)
    return 0;
  watch.writers[index].instruction = instruction;
  watch.writers[index].frame = frame;
  __lurcher_record_stack(&watch.writers[index].stack, (uintptr_t)instruction, 0);
  return (uint8_t)(index + 1);
}

// A write faults, is let through for one instruction, and the trap after that protects the
// input again. It is no error yet: the harness may put the byte back.
static void on_signal(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  uintptr_t address = (uintptr_t)info->si_addr;
  if (number == SIGTRAP && stepping) {
    stepping = false;
    registers[REG_EFL] &= ~SINGLE_STEP;
    if (++watch.writes < MAX_WRITES)
      protect_input(PROT_READ);
  } else if (number == SIGSEGV && info->si_code == SEGV_ACCERR && holds(watch.input, address)) {
    watch.writer_at[address - watch.input.start] = identify_writer(registers);
    protect_input(PROT_READ | PROT_WRITE);
    stepping = true;
    registers[REG_EFL] |= SINGLE_STEP;
  } else {
    __lurcher_on_deadly_signal(number, info, context);
  }
}

static void test_watched(lurcher_harness *test, const uint8_t *input, size_t size) {
  uint8_t *copy = reserve(size);
  if (!copy || !(watch.writer_at = reserve(size)))
    return;
  memcpy(copy, input, size);
  watch.input = (struct range){(uintptr_t)copy, (uintptr_t)copy + size};
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  __sigaction(SIGSEGV, &action, NULL);
  __sigaction(SIGTRAP, &action, NULL);
  protect_input(PROT_READ);
  test(copy, size);
  __lurcher_await_threads();
  uint64_t changed[MAX_WRITERS + 1] = {0};
  for (size_t at = 0, write = 0; at < size; at++) {
    write = watch.writer_at[at] ? at : write;
    changed[watch.writer_at[write]] += copy[at] != input[at] && at - write < WIDEST_WRITE;
  }
  for (size_t i = 0; i < MAX_WRITERS; i++)
    if (changed[i + 1])
      __lurcher_add_survived(description, &watch.writers[i].stack, changed[i + 1], 1);
}

void __lurcher_test_input(lurcher_harness *test, uint8_t *copy, const uint8_t *input, size_t size) {
  const struct lurcher_control *control = __lurcher_runner ? &__lurcher_shared->control : NULL;
  if (control && has_option(LURCHER_WATCH_INPUT) && size &&
      control->sequence_index + 1 >= control->sequence_length)
    return test_watched(test, input, size);
  test(copy, size);
  // A harness that has freed its input has another fault.
  if (!control || !__lurcher_is_runner || __asan_address_is_poisoned(copy))
    return;
  __lurcher_await_threads();
  uint64_t changed = 0;
  for (size_t at = 0; at < size; at++)
    changed += copy[at] != input[at];
  if (changed) {
    struct lurcher_stack stack = {0};
    __lurcher_add_frame(&stack, (uintptr_t)test);
    __lurcher_add_survived(description, &stack, changed, 1);
  }
}
