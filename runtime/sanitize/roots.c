// Finds the memory outside the heap in which a program may keep a pointer: its variables,
// the stacks that are in use, and whatever it has mapped for itself.
#define _GNU_SOURCE
#include "sanitize/sanitize.h"

#include <fcntl.h>

struct mapping {
  struct range range;
  bool readable, writable, anonymous, is_main_stack;
};

struct roots {
  const struct leak_search *search;
  struct range skipped[3];
  const struct threads *threads;
  long maps;
  char text[LURCHER_PAGE];
  long at, size;
};

// Gives a line end for ever at the end of the file.
static char next_character(struct roots *roots) {
  if (roots->at >= roots->size) {
    roots->at = 0;
    roots->size = SYS(SYS_read, roots->maps, roots->text, sizeof roots->text);
  }
  return roots->size > 0 ? roots->text[roots->at++] : '\n';
}

static uintptr_t read_address(struct roots *roots) {
  uintptr_t address = 0;
  for (char c; (c = next_character(roots)) >= '0';)
    address = address << 4 | (uintptr_t)(c <= '9' ? c - '0' : c - 'a' + 10);
  return address;
}

// A line is: start-end permissions offset device inode [name]
static bool read_mapping(struct roots *roots, struct mapping *mapping) {
  enum { NAME_FIELD = 4 };
  static const char main_stack[] = "[stack]";
  mapping->range.start = read_address(roots);
  mapping->range.end = read_address(roots);
  mapping->readable = next_character(roots) == 'r';
  mapping->writable = next_character(roots) == 'w';
  size_t spaces = 0, length = 0;
  bool matches = true;
  for (char c; (c = next_character(roots)) != '\n';) {
    if (c == ' ')
      spaces++;
    else if (spaces >= NAME_FIELD)
      matches &= ++length < sizeof main_stack && main_stack[length - 1] == c;
  }
  mapping->anonymous = length == 0;
  mapping->is_main_stack = matches && length > 0;
  return mapping->range.end != 0;
}

// glibc's descriptor of a thread points to itself twice, and holds the stack protector's value.
static uintptr_t find_descriptor(void *unused, struct range page) {
  (void)unused;
  enum { ALIGNMENT = 64, SELF = 2, PROTECTOR = 5 };
  const uintptr_t *own = (const uintptr_t *)this_thread_from(NULL).descriptor;
  for (uintptr_t at = page.start; at < page.end; at += ALIGNMENT) {
    const uintptr_t *words = (const uintptr_t *)at;
    if (words[0] == at && words[SELF] == at && words[PROTECTOR] == own[PROTECTOR])
      return at;
  }
  return 0;
}

// A thread's stack lies between a guard and its descriptor. glibc keeps it when the thread ends.
static uintptr_t first_in_use(const struct roots *roots, const struct mapping *mapping,
                              bool guarded) {
  const struct threads *threads = roots->threads;
  struct range stack = mapping->range;
  if (!mapping->is_main_stack && !(guarded && (stack.end = __lurcher_visit_pages(
                                                   roots->search, stack, find_descriptor, NULL))))
    return stack.start;
  bool ended = threads->are_all && !mapping->is_main_stack;
  for (size_t i = 0; i < threads->count; i++) {
    if (holds(stack, threads->list[i].stack))
      return threads->list[i].stack & ~(sizeof(uintptr_t) - 1);
    ended &= threads->list[i].descriptor != stack.end;
  }
  return ended ? stack.end : stack.start;
}

// The kernel lists neighbours as one mapping, so what is skipped may be a part of it.
static void reach_from_range(const struct roots *roots, struct range range) {
  for (size_t i = 0; i < sizeof roots->skipped / sizeof *roots->skipped; i++) {
    struct range skipped = roots->skipped[i];
    if (range.start < range.end && skipped.start < range.end && range.start < skipped.end) {
      reach_from_range(roots, (struct range){range.start, skipped.start});
      range.start = (skipped.end + LURCHER_PAGE - 1) & -(uintptr_t)LURCHER_PAGE;
    }
  }
  __lurcher_reach_from_pages(roots->search, range);
}

static bool is_shadow(uintptr_t address) {
  size_t scale, offset;
  __asan_get_shadow_mapping(&scale, &offset);
  return holds((struct range){offset, offset + (ADDRESS_END >> scale)}, address);
}

bool __lurcher_reach_from_roots(const struct leak_search *search, const struct threads *threads,
                                struct range own) {
  enum { LARGEST_GUARD = 1 << 20 };
  const uintptr_t *starts = __lurcher_allocations.starts;
  struct roots roots = {
      .search = search,
      .threads = threads,
      .skipped = {own,
                  {(uintptr_t)starts, (uintptr_t)(starts + MAX_ALLOCATIONS)},
                  {(uintptr_t)__lurcher_shared, (uintptr_t)(__lurcher_shared + 1)}},
      .maps = SYS(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC),
  };
  __lurcher_reach_from_registers(search, threads->list);
  struct mapping mapping, below = {0};
  for (; read_mapping(&roots, &mapping); below = mapping) {
    bool guarded = !below.readable && below.anonymous && below.range.end == mapping.range.start &&
                   below.range.end - below.range.start <= LARGEST_GUARD;
    if (mapping.readable && (mapping.writable || mapping.anonymous) &&
        !is_shadow(mapping.range.start))
      reach_from_range(&roots,
                       (struct range){first_in_use(&roots, &mapping, guarded), mapping.range.end});
  }
  SYS(SYS_close, roots.maps);
  return roots.size == 0 && below.range.end != 0;
}
