// The files of the scratch folders as they were at the fork point. baseline.c records
// and restores them, and files.c decides when.
#ifndef LURCHER_BASELINE_H
#define LURCHER_BASELINE_H

#include "server/server.h"

#pragma GCC visibility push(hidden)

struct lurcher_file {
  // Those of one folder are linked by sibling, and all by next, parents first.
  struct lurcher_file *next, *children, *sibling;
  const char *path, *name;
  // In an overlay's upper folder: the mount, and the path that the program knows.
  const char *overlay, *visible;
  const char *content; // or a link's target
  // For an empty folder whose size counts its entries: the path of the last one removed.
  char *last_output;
  uint64_t size, inode;
  uint64_t changed_ns; // 0 if the time is too recent to show the next change
  uint32_t mode;
  uint32_t watched_runs; // it is looked at before so many more runs
  bool listed;
};

enum lurcher_change { LURCHER_UNCHANGED, LURCHER_CHANGED, LURCHER_BEYOND_REPAIR };

// Memory that the server and all its children share, and that no rewind restores.
void *__lurcher_baseline_allocate(size_t size);
// Records the folders that a file lists. Returns the first of their files.
struct lurcher_file *__lurcher_baseline_record(const char *list);
// Compares a file, or a folder's mode and list of names, and puts it back if told to.
enum lurcher_change __lurcher_baseline_compare(struct lurcher_file *file, bool restore);

#pragma GCC visibility pop

#endif
