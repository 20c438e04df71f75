// What the parts of the sanitize program's runtime share.
#ifndef LURCHER_SANITIZE_H
#define LURCHER_SANITIZE_H

#include "server/server.h"

#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>

// object.c: finds the block or variable at or beside the fault's address.
__attribute__((visibility("hidden"))) void __lurcher_describe_object(struct lurcher_fault *fault);

#endif
