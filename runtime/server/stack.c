// Unwinds by the exception tables, which also see through libc and signals.
#define _GNU_SOURCE
#include "server/server.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

struct place {
  uintptr_t address;
  const char *module; // empty for the program itself
  bool in_kernel_code;
};

static int find_module(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  struct place *place = data;
  uintptr_t address = place->address - module->dlpi_addr;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz) {
      *place = (struct place){address, module->dlpi_name,
                              module->dlpi_addr && module->dlpi_addr == getauxval(AT_SYSINFO_EHDR)};
      return 1;
    }
  }
  return 0;
}

bool __lurcher_is_loaded(uintptr_t address) {
  return dl_iterate_phdr(find_module, &(struct place){.address = address});
}

void __lurcher_add_frame(struct lurcher_stack *stack, uintptr_t address) {
  struct lurcher_shared *shared = __lurcher_shared;
  struct place place = {.address = address};
  // On i386 each system call passes through code of the kernel's, which is in no file.
  if (!dl_iterate_phdr(find_module, &place) || place.in_kernel_code)
    return;
  uint64_t index = 0;
  while (index < shared->control.module_count && strcmp(shared->modules[index], place.module) != 0)
    index++;
  if (index >= LURCHER_MAX_MODULES)
    return;
  if (index == shared->control.module_count) {
    strncpy(shared->modules[index], place.module, sizeof shared->modules[index] - 1);
    shared->control.module_count++;
  }
  stack->frames[stack->depth++] = index << 56 | place.address;
}

struct walk {
  struct lurcher_stack *stack;
  uintptr_t top, function; // the starts of two functions, or 0
  bool found;
};

// Frames are stored one by one, since a smashed stack can kill the unwinder.
static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  struct walk *walk = data;
  int interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (!address)
    return _URC_END_OF_STACK;
  uintptr_t function = _Unwind_GetRegionStart(context);
  if (function == walk->top) {
    walk->stack->depth = 0;
    walk->top = 0;
  }
  walk->found |= function == walk->function;
  __lurcher_add_frame(walk->stack, interrupted ? address : address - 1);
  return walk->stack->depth < LURCHER_MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// The unwinder expects a return address, and so looks one byte back.
static uintptr_t function_of(uintptr_t address) {
  return address ? (uintptr_t)_Unwind_FindEnclosingFunction((char *)address + 1) : 0;
}

bool __lurcher_record_stack(struct lurcher_stack *stack, uintptr_t top, uintptr_t sought) {
  struct walk walk = {stack, function_of(top), function_of(sought), false};
  stack->depth = 0;
  _Unwind_Backtrace(visit, &walk);
  return walk.function && walk.found;
}
