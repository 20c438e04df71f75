// What the parts of the sanitize program's runtime share.
#ifndef LURCHER_SANITIZE_H
#define LURCHER_SANITIZE_H

#include "leaks/leaks.h"

// Declared here, so that a missing ASan shows at the link, whose error names the package.
const char *__asan_get_report_description(void);
void *__asan_get_report_pc(void);
void *__asan_get_report_address(void);
int __asan_get_report_access_type(void);
size_t __asan_get_report_access_size(void);
void __asan_set_error_report_callback(void (*callback)(const char *));
const char *__asan_locate_address(void *address, char *name, size_t capacity, void **start,
                                  size_t *size);
size_t __asan_get_alloc_stack(void *address, void **frames, size_t capacity, int *thread);
size_t __asan_get_free_stack(void *address, void **frames, size_t capacity, int *thread);
int __asan_address_is_poisoned(const volatile void *address);
void __asan_unpoison_memory_region(const volatile void *address, size_t size);
int __sanitizer_install_malloc_and_free_hooks(void (*on_allocation)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));
int __sanitizer_get_ownership(const volatile void *block);
size_t __sanitizer_get_allocated_size(const volatile void *block);
void __asan_get_shadow_mapping(size_t *scale, size_t *offset);
void *__asan_get_current_fake_stack(void);
void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **start, void **end);

#pragma GCC visibility push(hidden)

// object.c: finds the block or variable at or beside the fault's address.
void __lurcher_describe_object(struct lurcher_fault *fault);

// allocation.c. The list has every block that was allocated, freed or not, the oldest first.
extern struct allocations {
  uintptr_t *starts;
  size_t count;
  bool incomplete;
} __lurcher_allocations;
void __lurcher_allocation_setup(void);
void __lurcher_note_allocation(const volatile void *block, size_t size);
// Records a request for memory if it is huge.
void __lurcher_note_request(size_t size);

// leaks.c
void __lurcher_check_harness_leaks(void);
void __lurcher_check_leaks_at_exit(void);

// blocks.c: lists the live blocks for a search, in a mapping of their own. Returns false if it
// cannot.
bool __lurcher_list_blocks(struct leak_search *search, struct range *own,
                           struct lurcher_block **newest);

// threads.c: stops the others for good, and lists them after the caller's own.
struct threads {
  const struct thread *list;
  size_t count;
  bool are_all; // otherwise every stack counts in full
};
struct threads __lurcher_stop_threads(struct thread self);

// roots.c. Returns false if the process's mappings cannot be read.
bool __lurcher_reach_from_roots(const struct leak_search *search, const struct threads *threads,
                                struct range own);

// debug.c: hears of the first failure of a check, in a program without a driver.
void __lurcher_show_to_debugger(uint32_t check);

// input.c
void __lurcher_test_input(lurcher_harness *test, uint8_t *copy, const uint8_t *input, size_t size);

#pragma GCC visibility pop

static inline bool leaks_are_sought(void) {
  return __lurcher_is_runner && has_option(LURCHER_FIND_LEAKS);
}

// recover.c: sets the fault aside, or returns false if the run has had too many.
__attribute__((visibility("hidden"))) bool __lurcher_pass_fault(void);

#endif
