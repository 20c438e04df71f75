// Native helpers for the traced C++ sources; see trace/models/helpers.c.
#ifndef LURCHER_CXX_HELPERS_H
#define LURCHER_CXX_HELPERS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// The number of leading characters whose entry in `classes` has no bit of `mask`.
size_t lurcher_count_unclassed(const char *text, size_t size, const unsigned short *classes,
                               unsigned short mask);
// The value without its node. The solver keeps it as it is, unless it must give that up.
size_t lurcher_pinned(size_t value);
// The value without its node, for one that other expressions already describe.
size_t lurcher_forgotten(size_t value);
// Gives `to` the nodes of `from`, if their bytes are equal.
void lurcher_adopt_nodes(void *to, const void *from, size_t size);

#ifdef __cplusplus
}
#endif

#endif
