// Saves and restores the process's private memory.
//
// After a fork every page is shared with the server until it is written, so the
// kernel's page map tells which pages the child has ever changed. Only those are
// restored, and the map is read again only after a page fault.
#define _GNU_SOURCE
#include "fuzz/rewind.h"
#include "memory/heap.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum {
  PAGE = LURCHER_PAGE,
  MAX_MAPPINGS = 2048,
  MAX_HEAP = 256 << 20,
  // More changed pieces than this, and a fork is no slower.
  MAX_PIECES = 8192,
  // Restoring this many pages costs several times as much as a new child.
  MAX_WASTE = 1 << 17,
};

static const uint64_t present = 1ull << 63, swapped = 1ull << 62, in_file = 1ull << 61,
                      exclusive = 1ull << 56;

// Writable private memory, and its copy. A page that is not saved is all zero.
struct region {
  struct range range;
  bool has_file;
  uint8_t *copy;
  bool *saved;
};

// Changed pages, and their copy or NULL.
struct piece {
  uint8_t *start;
  const uint8_t *copy;
  size_t size;
};

static struct snapshot {
  struct range mappings[MAX_MAPPINGS];
  struct region regions[MAX_MAPPINGS];
  size_t mapping_count, region_count;
  struct range stack;
  uint8_t *stack_copy;

  // The heap's end at the snapshot, as the program sees it, and in truth. Memory
  // that a run adds is kept for the next.
  uintptr_t first_break, seen_break, real_break;

  long faults;
  size_t piece_count, first_pages, waste;
  struct piece pieces[MAX_PIECES];
  union {
    uint64_t entries[4096];
    char text[MAX_MAPPINGS * 160];
  };
} *snapshot;

static void add_mapping(uintptr_t start, size_t size) {
  snapshot->mappings[snapshot->mapping_count++] = (struct range){start, start + size};
}

void *__lurcher_snapshot_reserve(size_t size) {
  // A guard at each end stops the program's overflows from reaching this.
  size = whole_pages(size);
  long start = SYS(SYS_mmap, 0, size + 2 * PAGE, PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (is_error(start) || snapshot->mapping_count == MAX_MAPPINGS ||
      SYS(SYS_mprotect, start + PAGE, size, PROT_READ | PROT_WRITE) < 0)
    return NULL;
  add_mapping((uintptr_t)start, size + 2 * PAGE);
  return (void *)(start + PAGE);
}

static void add_region(struct range range, bool has_file) {
  if (range.start < range.end && snapshot->region_count < MAX_MAPPINGS)
    snapshot->regions[snapshot->region_count++] =
        (struct region){.range = range, .has_file = has_file};
}

static void add_heap_region(struct range range) { add_region(range, false); }

// A line is: start-end permissions offset device inode name
static void add_line(char *line) {
  struct range range;
  range.start = strtoull(line, &line, 16);
  range.end = strtoull(line + 1, &line, 16);
  add_mapping(range.start, range.end - range.start);
  if (line[2] != 'w' || line[4] != 'p' || __lurcher_memory_owns(range.start))
    return;
  uintptr_t own = (uintptr_t)snapshot, here = (uintptr_t)&range;
  if (range.start <= here && here < range.end) {
    snapshot->stack = range;
  } else if (range.start <= own && own < range.end) { // merged with its neighbours
    add_region((struct range){range.start, own}, false);
    add_region((struct range){own + whole_pages(sizeof *snapshot), range.end}, false);
  } else {
    add_region(range, !strstr(line, " 00:00 0"));
  }
}

static bool read_mappings(void) {
  long file = SYS(SYS_open, "/proc/self/maps", O_RDONLY);
  size_t size = 0, room = sizeof snapshot->text - 1;
  for (long got; (got = SYS(SYS_read, file, snapshot->text + size, room - size)) > 0;)
    size += (size_t)got;
  SYS(SYS_close, file);
  for (char *line = snapshot->text, *end; (end = strchr(line, '\n')); line = end + 1) {
    if (snapshot->mapping_count >= MAX_MAPPINGS - 8)
      return false;
    *end = 0;
    add_line(line);
  }
  return size < room && snapshot->stack.end;
}

static bool reserve_copies(void) {
  size_t size = 0;
  for (size_t i = 0; i < snapshot->region_count; i++)
    size += snapshot->regions[i].range.end - snapshot->regions[i].range.start;
  size_t stack_size = snapshot->stack.end - snapshot->stack.start;
  uint8_t *copy = __lurcher_snapshot_reserve(size + stack_size + size / PAGE);
  if (!copy)
    return false;
  snapshot->stack_copy = copy + size;
  bool *saved = (bool *)(copy + size + stack_size);
  for (size_t i = 0; i < snapshot->region_count; i++) {
    struct region *region = &snapshot->regions[i];
    region->copy = copy;
    region->saved = saved;
    copy += region->range.end - region->range.start;
    saved += (region->range.end - region->range.start) / PAGE;
  }
  return true;
}

bool __lurcher_snapshot_plan(void) {
  if (!(snapshot = reserve(sizeof *snapshot)) || !read_mappings())
    return false;
  __lurcher_heap_plan(add_heap_region);
  if (snapshot->region_count == MAX_MAPPINGS || !reserve_copies() || !__lurcher_pools_plan())
    return false;
  SYS(SYS_prctl, PR_SET_THP_DISABLE, 1); // or one changed byte would cost 2 MiB a run
  snapshot->first_break = snapshot->seen_break = snapshot->real_break = (uintptr_t)SYS(SYS_brk, 0);
  add_mapping(snapshot->first_break, MAX_HEAP);
  long file = SYS(SYS_open, "/proc/self/pagemap", O_RDONLY);
  bool opened = SYS(SYS_dup2, file, PAGE_MAP) == PAGE_MAP;
  SYS(SYS_close, file);
  // Some kernels that imitate Linux have a page map that tells nothing.
  uint64_t entry = 0;
  SYS(SYS_pread64, PAGE_MAP, &entry, sizeof entry, (uintptr_t)snapshot / PAGE * sizeof entry);
  return opened && (entry & present) && (entry & exclusive);
}

static void each_page(const struct region *region,
                      void (*visit)(const struct region *, size_t page, uint64_t entry)) {
  enum { CHUNK = sizeof snapshot->entries / sizeof(uint64_t) };
  size_t first = region->range.start / PAGE, pages = region->range.end / PAGE - first;
  for (size_t done = 0; done < pages; done += CHUNK) {
    size_t count = pages - done < CHUNK ? pages - done : CHUNK;
    long size = (long)(count * sizeof(uint64_t));
    if (SYS(SYS_pread64, PAGE_MAP, snapshot->entries, size, (first + done) * sizeof(uint64_t)) !=
        size)
      __lurcher_rewind_refuse(SYS_pread64);
    for (size_t i = 0; i < count; i++)
      visit(region, done + i, snapshot->entries[i]);
  }
}

static void save_page(const struct region *region, size_t page, uint64_t entry) {
  if (!region->has_file && !(entry & (present | swapped)))
    return;
  memcpy(region->copy + page * PAGE, (uint8_t *)region->range.start + page * PAGE, PAGE);
  region->saved[page] = true;
}

void __lurcher_snapshot_take(uintptr_t stack) {
  for (size_t i = 0; i < snapshot->region_count; i++)
    each_page(&snapshot->regions[i], save_page);
  snapshot->stack.start = stack;
  memcpy(snapshot->stack_copy, (void *)stack, snapshot->stack.end - stack);
}

static void note_page(const struct region *region, size_t page, uint64_t entry) {
  if (!(entry & swapped) && (entry & (present | exclusive | in_file)) != (present | exclusive))
    return;
  struct piece piece = {(uint8_t *)region->range.start + page * PAGE, NULL, PAGE};
  if (region->saved && region->saved[page])
    piece.copy = region->copy + page * PAGE;
  struct piece *last = &snapshot->pieces[snapshot->piece_count ? snapshot->piece_count - 1 : 0];
  bool adjoins = snapshot->piece_count && page && last->start + last->size == piece.start;
  if (adjoins && !last->copy == !piece.copy)
    last->size += PAGE;
  else if (snapshot->piece_count < MAX_PIECES)
    snapshot->pieces[snapshot->piece_count++] = piece;
  else
    __lurcher_rewind_refuse(SYS_mmap);
}

static long count_faults(void) {
  struct rusage usage = {0};
  SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

long __lurcher_snapshot_map_at_once(const long arguments[6]) {
  long before = count_faults();
  long address = UNTRAPPED(SYS_mmap, arguments[0], arguments[1], arguments[2],
                           arguments[3] | MAP_POPULATE, arguments[4], arguments[5]);
  snapshot->faults += count_faults() - before;
  return address;
}

static void find_changes(void) {
  long faults = count_faults();
  if (faults == snapshot->faults)
    return;
  snapshot->faults = faults;
  snapshot->piece_count = 0;
  for (size_t i = 0; i < snapshot->region_count; i++)
    each_page(&snapshot->regions[i], note_page);
  struct range added = {whole_pages(snapshot->first_break), whole_pages(snapshot->real_break)};
  each_page(&(struct region){.range = added}, note_page);
  each_page(&(struct region){.range = __lurcher_heap_added()}, note_page);
}

static struct piece without(struct piece piece, struct range unused) {
  uintptr_t start = (uintptr_t)piece.start;
  if (start < unused.end && start + piece.size > unused.start)
    piece.size = start < unused.start ? unused.start - start : 0;
  return piece;
}

bool __lurcher_snapshot_restore(void) {
  bool undone = __lurcher_pools_rewind();
  // Each heap beyond this run's end is still zero from the last restore.
  struct range large = __lurcher_heap_added(), unused_large = {__lurcher_heap_rewind(), large.end};
  struct range unused = {whole_pages(snapshot->seen_break), snapshot->first_break + MAX_HEAP};
  find_changes();
  size_t pages = 0;
  for (size_t i = 0; i < snapshot->piece_count; i++) {
    struct piece piece = without(without(snapshot->pieces[i], unused), unused_large);
    if (piece.copy)
      memcpy(piece.start, piece.copy, piece.size);
    else
      memset(piece.start, 0, piece.size);
    pages += piece.size / PAGE;
  }
  memcpy((void *)snapshot->stack.start, snapshot->stack_copy,
         snapshot->stack.end - snapshot->stack.start);
  snapshot->seen_break = snapshot->first_break;

  // A page that one odd run changed is restored after all later ones.
  if (!snapshot->first_pages)
    snapshot->first_pages = pages;
  if (pages > 2 * snapshot->first_pages)
    snapshot->waste += pages - 2 * snapshot->first_pages;
  return undone && snapshot->waste < MAX_WASTE && large.end - large.start < MAX_HEAP;
}

uintptr_t __lurcher_snapshot_set_break(uintptr_t wanted) {
  if (wanted == 0)
    return snapshot->seen_break;
  if (wanted < snapshot->first_break || wanted - snapshot->first_break > MAX_HEAP - PAGE)
    return 0;
  // What a program gives back must be zero when it takes it again.
  if (wanted > snapshot->real_break || wanted < snapshot->seen_break) {
    snapshot->real_break = (uintptr_t)UNTRAPPED(SYS_brk, (long)wanted);
    if (snapshot->real_break != wanted)
      return 0;
    snapshot->faults = LONG_MIN;
  }
  return snapshot->seen_break = wanted;
}

bool __lurcher_snapshot_is_foreign(struct range range) {
  for (size_t i = 0; i < snapshot->mapping_count; i++)
    if (range.start < snapshot->mappings[i].end && snapshot->mappings[i].start < range.end)
      return false;
  return true;
}
