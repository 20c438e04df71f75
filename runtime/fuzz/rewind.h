// Rewinding: one child runs main many times, and undoes each run.
//
// snapshot.c puts memory back. effects.c has the kernel trap each system call
// that changes the process, and either notes how to undo it or refuses the run.
// rewind.c joins them. What must survive a rewind lives in mappings of its own.
#ifndef LURCHER_REWIND_H
#define LURCHER_REWIND_H

#include "fuzz/fuzz.h"

#pragma GCC visibility push(hidden)

enum {
  // The descriptors from here to LURCHER_WRITER_DESCRIPTOR are the runtime's.
  SAVED_STDIN = LURCHER_WRITER_DESCRIPTOR - 3,
  SAVED_OUTPUT,
  PAGE_MAP,
};

// Lists the process's mappings; those made later are left out of the snapshot.
bool __lurcher_snapshot_plan(void);
// Copies the listed memory, and the stack from the address given upwards.
void __lurcher_snapshot_take(uintptr_t stack);
// Must run on another stack. Returns false once a new child would be faster.
bool __lurcher_snapshot_restore(void);
// Whether a range is clear of all memory that existed before the run.
bool __lurcher_snapshot_is_foreign(struct range range);
// Stands in for brk. Returns 0 if the heap outgrows what can be restored.
uintptr_t __lurcher_snapshot_set_break(uintptr_t wanted);
// Stands in for mmap, and takes the page faults now, so that they are not
// mistaken for changes to the memory that is restored.
long __lurcher_snapshot_map_at_once(const long arguments[6]);
// Memory that is never restored, and that the program may not unmap.
void *__lurcher_snapshot_reserve(size_t size);

// Prepares to trap; call before the snapshot is taken.
bool __lurcher_effects_plan(void);
bool __lurcher_effects_trap(void);
// Returns false once a new child would be faster.
bool __lurcher_effects_undo(void);

// filter.c. Descriptors from first_free upwards belong to the run, and the
// actions of the signals in free_actions may be changed untold.
bool __lurcher_filter_install(uint32_t first_free, uint32_t free_actions);
// A system call that is never trapped.
long __lurcher_untrapped(long number, const long arguments[6]);

// Ends the run, from a signal handler.
_Noreturn void __lurcher_rewind(uint32_t status, uint32_t code);
// Handles LURCHER_SIGNAL, which may come when the slow run is over.
void __lurcher_rewind_if_overdue(int number);

#pragma GCC visibility pop

#define UNTRAPPED(number, ...) __lurcher_untrapped(number, (const long[6]){__VA_ARGS__})

#endif
