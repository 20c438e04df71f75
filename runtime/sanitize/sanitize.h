// What the parts of the sanitize program's runtime share.
#ifndef LURCHER_SANITIZE_H
#define LURCHER_SANITIZE_H

#include "server/server.h"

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
int __sanitizer_install_malloc_and_free_hooks(void (*on_allocation)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *));

// object.c: finds the block or variable at or beside the fault's address.
__attribute__((visibility("hidden"))) void __lurcher_describe_object(struct lurcher_fault *fault);

#endif
