// Each run starts with the files of the fork point. Only the runs of one persistent
// child share their files, as they share their memory.
#define _GNU_SOURCE
#include "server/baseline.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
  // Looking for changes, and replacing a child, may each take one part in this many.
  SHARE = 100,
  // Estimates, since a measured time would include waiting for a core.
  LOOK_NS = 2000,
  FORK_NS = 500000,
  // What is this cheap is done for every input that is not part of a batch.
  CHEAP_LOOK_NS = 100000,
  CHEAP_START_NS = 3000000,
  // A file that has changed is looked at before each of the next runs.
  WATCHED_RUNS = 1024,
  MOST_WATCHED = 16,
  // Half of the layer's limits.
  CROWDED_BYTES = 128 << 20,
  CROWDED_INODES = 1 << 15,
};

static const char *list;

static struct files {
  struct lurcher_file *first, *watched[MOST_WATCHED];
  uint32_t watched_count;
  uint64_t look_ns, unlooked_ns; // what a look at all files costs, and the runs since the last
  bool in_layer;                 // all folders are on a file system that holds nothing else
  bool left_by_child;            // a persistent child has run since the last reset
  bool left_by_fresh;            // a fresh one has
  bool beyond_repair;
  struct statfs space;           // at the last reset of all files
  uint64_t child_runs, child_ns; // of the persistent child
  uint64_t start_ns;             // the least that such a child has taken to end its first run
  uint64_t forked_at;
} *files;

// Runs early, since a program may clear its environment before a late fork point.
__attribute__((constructor(101))) static void find_list(void) {
  if (!list)
    list = getenv("LURCHER_FOLDERS");
}

static struct statfs free_space(void) {
  struct statfs space = {0};
  // The input's descriptor, if there is one, saves looking up a path.
  if (!files->in_layer || SYS(SYS_fstatfs, LURCHER_WRITER_DESCRIPTOR, &space))
    SYS(SYS_statfs, files->first->path, &space);
  return space;
}

void __lurcher_files_setup(void) {
  find_list();
  if (!list)
    return;
  files = __lurcher_baseline_allocate(sizeof *files);
  files->first = __lurcher_baseline_record(list);
  for (const struct lurcher_file *file = files->first; file; file = file->next) {
    files->look_ns += S_ISLNK(file->mode) ? 0 : LOOK_NS;
    files->in_layer |= file->overlay != NULL;
  }
  files->space = free_space();
  files->start_ns = UINT64_MAX;
}

static bool is_single(void) { return __lurcher_shared->control.cursor == LURCHER_MAX_BATCH; }

static bool look_is_due(void) {
  return files->unlooked_ns >= SHARE * files->look_ns ||
         (is_single() && files->look_ns <= CHEAP_LOOK_NS);
}

// Returns whether the file had changed.
static bool reset(struct lurcher_file *file) {
  enum lurcher_change change = __lurcher_baseline_compare(file, true);
  files->beyond_repair |= change == LURCHER_BEYOND_REPAIR;
  return change == LURCHER_CHANGED;
}

static void reset_all(void) {
  for (struct lurcher_file *file = files->first; file; file = file->next) {
    if (reset(file) && !file->watched_runs && files->watched_count < MOST_WATCHED) {
      file->watched_runs = WATCHED_RUNS;
      files->watched[files->watched_count++] = file;
    }
  }
  files->space = free_space();
  files->unlooked_ns = 0;
  files->left_by_child = files->left_by_fresh = false;
}

// Returns false if that cannot have been all.
static bool reset_watched(void) {
  for (uint32_t i = files->watched_count; i-- > 0;) {
    struct lurcher_file *file = files->watched[i];
    file->watched_runs = reset(file) ? WATCHED_RUNS : file->watched_runs - 1;
    if (!file->watched_runs)
      files->watched[i] = files->watched[--files->watched_count];
  }
  // Any change to a file of the user's takes an inode of the layer.
  return !files->in_layer || free_space().f_ffree == files->space.f_ffree;
}

static bool any_changed(void) {
  files->unlooked_ns = 0;
  for (struct lurcher_file *file = files->first; file; file = file->next)
    if (__lurcher_baseline_compare(file, false) != LURCHER_UNCHANGED)
      return true;
  return false;
}

static bool is_crowded(void) {
  files->unlooked_ns = 0;
  struct statfs space = free_space();
  return ((int64_t)files->space.f_bfree - (int64_t)space.f_bfree) * space.f_bsize > CROWDED_BYTES ||
         (int64_t)files->space.f_ffree - (int64_t)space.f_ffree > CROWDED_INODES;
}

// A harness may keep what its first call wrote, so its files go only with the child.
static bool child_should_end(void) {
  if (!look_is_due())
    return false;
  // A look takes many runs of a small harness, so one that is early needs a sign of a new file.
  if (files->unlooked_ns < SHARE * files->look_ns && files->in_layer &&
      free_space().f_ffree == files->space.f_ffree)
    return false;
  bool affordable = files->child_ns >= SHARE * (files->start_ns + FORK_NS) ||
                    (is_single() && files->start_ns <= CHEAP_START_NS);
  return (affordable || is_crowded()) && any_changed();
}

void __lurcher_files_begin_run(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!files)
    return;
  bool fresh = control->options & LURCHER_FRESH;
  if (__lurcher_is_runner && control->mode != LURCHER_REWOUND) {
    // Only the fuzz program judges; in the others a sequence of inputs must stay whole.
    if (__lurcher_role.judge && !fresh && files->left_by_fresh)
      reset_all(); // the child was parked, and so had no files
    else if (__lurcher_role.judge && !fresh && child_should_end())
      exit_now(0);
  } else {
    if (fresh || files->left_by_child || files->left_by_fresh || look_is_due() || !reset_watched())
      reset_all();
    files->left_by_fresh = fresh;
    if (!fresh)
      files->child_runs = files->child_ns = 0;
    if (!__lurcher_is_runner)
      files->forked_at = now();
  }
  // The driver starts another server, with new folders.
  if (files->beyond_repair && __lurcher_is_runner)
    exit_now(0);
  if (files->beyond_repair)
    __lurcher_leave();
}

void __lurcher_files_finish_run(uint64_t duration_ns) {
  if (!files)
    return;
  files->unlooked_ns += duration_ns;
  if (__lurcher_shared->control.mode != LURCHER_PERSISTENT)
    return;
  files->left_by_child = true;
  files->child_ns += duration_ns;
  if (files->child_runs++ == 0 && now() - files->forked_at < files->start_ns)
    files->start_ns = now() - files->forked_at;
}

bool __lurcher_files_may_park(void) {
  return !files || __lurcher_shared->control.mode != LURCHER_PERSISTENT || !any_changed();
}
