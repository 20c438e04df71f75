// What the parts of the fuzz program's runtime share.
#ifndef LURCHER_FUZZ_H
#define LURCHER_FUZZ_H

#include "server/server.h"

#pragma GCC visibility push(hidden)

// coverage.c
void __lurcher_coverage_setup(void);
void __lurcher_coverage_clear(void);
uint32_t __lurcher_coverage_judge(bool keep);

#pragma GCC visibility pop

static inline size_t whole_pages(size_t size) {
  return (size + LURCHER_PAGE - 1) & ~(size_t)(LURCHER_PAGE - 1);
}

#endif
