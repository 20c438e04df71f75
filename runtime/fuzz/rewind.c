// Takes a child back to the fork point at the end of each run.
#define _GNU_SOURCE
#include "fuzz/rewind.h"

#include <xmmintrin.h>

enum { STACK_SIZE = 64 << 10 };

struct point {
  char stack[STACK_SIZE];
  void *jump[5];
  uint32_t status, code;
  uint32_t sse_control;
  uint16_t x87_control;
  volatile bool running; // the program's code, rather than ours
};

// Set before the snapshot, so that restoring does not change it.
static struct point *point;

static _Noreturn void refuse(long call) {
  __lurcher_refuse_run(call);
  for (;;)
    UNTRAPPED(SYS_exit_group, 0);
}

void __lurcher_rewind_refuse(long call) {
  if (point)
    refuse(call);
}

static _Noreturn void undo_and_go_on(void) {
  bool worthwhile = __lurcher_effects_undo();
  worthwhile &= __lurcher_snapshot_restore();
  __lurcher_next_run(point->status, point->code, !worthwhile);
  _mm_setcsr(point->sse_control);
  __asm__ volatile("fldcw %0" : : "m"(point->x87_control));
  __builtin_longjmp(point->jump, 1);
}

void __lurcher_rewind(uint32_t status, uint32_t code) {
  // Our own exit, or a fault because the program overwrote what we keep.
  if (!point->running && status != LURCHER_EXITED)
    refuse(-1);
  while (!point->running)
    UNTRAPPED(SYS_exit_group, 0);
  point->running = false;
  point->status = status;
  point->code = code;
  __asm__ volatile("mov %0, " STACK_POINTER "\n\tcall *%1"
                   :
                   : "r"(point->stack + STACK_SIZE), "r"(undo_and_go_on)
                   : "memory");
  __builtin_unreachable();
}

void __lurcher_rewind_crash(int number) {
  // Whatever a crash has damaged is restored like any other memory.
  if (point)
    __lurcher_rewind(LURCHER_CRASHED, (uint32_t)number);
}

void __lurcher_rewind_if_overdue(int number) {
  (void)number;
  if (point->running && __lurcher_shared->control.overdue == __lurcher_shared->control.serial)
    __lurcher_rewind(LURCHER_TIMED_OUT, 0);
}

// Not inlined, so that its frame lies below all that must be kept.
__attribute__((noinline)) static void take_snapshot(void) {
  __lurcher_snapshot_take((uintptr_t)__builtin_frame_address(0));
  if (!__lurcher_effects_trap())
    refuse(SYS_seccomp);
}

void __lurcher_rewind_point(void) {
  if (!__lurcher_snapshot_plan() || !(point = __lurcher_snapshot_reserve(sizeof *point)) ||
      !__lurcher_effects_plan())
    refuse(SYS_seccomp);
  __lurcher_shared->control.mode = LURCHER_REWOUND;
  point->sse_control = _mm_getcsr();
  __asm__ volatile("fnstcw %0" : "=m"(point->x87_control));
  if (!__builtin_setjmp(point->jump))
    take_snapshot();
  point->running = true;
}
