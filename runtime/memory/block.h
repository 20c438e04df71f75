// What is known of a heap block. The sanitize program makes such records for its leak check.
#ifndef LURCHER_BLOCK_H
#define LURCHER_BLOCK_H

#include <stddef.h>
#include <stdint.h>

struct lurcher_block {
  char *start;
  size_t size;
  // Live blocks are in the order of allocation, and freed ones wait by newer.
  struct lurcher_block *older, *newer;
  uint32_t site, freed_site; // by site_of
  uint32_t run;              // that allocated it, or freed it
  uint32_t padding;          // before start, for its alignment
  uint8_t live, family, size_class;
  uint8_t moves; // by realloc
  uint8_t mark;  // of a search for leaks
};

// The block, live or freed, that the address is in or beside, or NULL.
__attribute__((visibility("hidden"))) struct lurcher_block *__lurcher_block_at(uintptr_t address);

#endif
