// Call stacks for the driver to symbolise.
#ifndef LURCHER_STACK_H
#define LURCHER_STACK_H

#include "server/server.h"

// Records the stack from the innermost call of the function that holds top, or
// all of it if there is none. Returns whether one of the frames is in the function that
// holds the address sought.
__attribute__((visibility("hidden"))) bool __lurcher_record_stack(struct lurcher_stack *stack,
                                                                  uintptr_t top, uintptr_t sought);

// Whether the address is in a loaded file.
__attribute__((visibility("hidden"))) bool __lurcher_is_loaded(uintptr_t address);

#endif
