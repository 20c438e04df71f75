// Finds the memory outside the heap in which a program may keep a pointer: its variables,
// the stacks that are in use, and whatever it has mapped for itself.
#define _GNU_SOURCE
#include "leaks/leaks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unwind.h>

struct mapping {
  struct span span;
  bool readable, writable, anonymous, is_main_stack;
};

struct roots {
  const struct leak_search *search;
  struct span skipped[3];
  long maps, page_map;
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
  mapping->span.start = read_address(roots);
  mapping->span.end = read_address(roots);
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
  return mapping->span.end != 0;
}

// Visits the pages that are in memory or in swap, until the visitor returns other than 0.
// No other page has been written to, and a program may reserve terabytes of those.
static uintptr_t visit_pages(const struct roots *roots, struct span span,
                             uintptr_t (*visit)(struct span)) {
  enum { PAGES = 512, IN_USE_SHIFT = 62 };
  uint64_t entries[PAGES];
  while (span.start < span.end) {
    size_t first = span.start / LURCHER_PAGE, count = (span.end - 1) / LURCHER_PAGE + 1 - first;
    count = count < PAGES ? count : PAGES;
    long size = (long)(count * sizeof *entries);
    bool known = SYS(SYS_pread64, roots->page_map, entries, size, first * sizeof *entries) == size;
    for (size_t i = 0; i < count; i++) {
      uintptr_t end = (first + i + 1) * LURCHER_PAGE, result;
      struct span page = {span.start, end < span.end ? end : span.end};
      if ((!known || entries[i] >> IN_USE_SHIFT) && (result = visit(page)))
        return result;
      span.start = end;
    }
  }
  return 0;
}

// glibc's descriptor of a thread points to itself twice, and holds the stack protector's value.
static uintptr_t find_descriptor(struct span page) {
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
  const struct leak_search *search = roots->search;
  struct span stack = mapping->span;
  if (!mapping->is_main_stack &&
      !(guarded && (stack.end = visit_pages(roots, stack, find_descriptor))))
    return stack.start;
  bool ended = search->threads_known && !mapping->is_main_stack;
  for (size_t i = 0; i < search->thread_count; i++) {
    if (holds(stack, search->threads[i].stack))
      return search->threads[i].stack & ~(sizeof(uintptr_t) - 1);
    ended &= search->threads[i].descriptor != stack.end;
  }
  return ended ? stack.end : stack.start;
}

static uintptr_t reach_from_page(struct span page) {
  __lurcher_reach_from(page);
  return 0;
}

// The kernel lists neighbours as one mapping, so what is skipped may be a part of it.
static void reach_from_span(const struct roots *roots, struct span span) {
  for (size_t i = 0; i < sizeof roots->skipped / sizeof *roots->skipped; i++) {
    struct span skipped = roots->skipped[i];
    if (span.start < span.end && skipped.start < span.end && span.start < skipped.end) {
      reach_from_span(roots, (struct span){span.start, skipped.start});
      span.start = (skipped.end + LURCHER_PAGE - 1) & -(uintptr_t)LURCHER_PAGE;
    }
  }
  visit_pages(roots, span, reach_from_page);
}

bool __lurcher_reach_from_roots(const struct leak_search *search, struct span own) {
  enum { LARGEST_GUARD = 1 << 20 };
  struct roots roots = {
      .search = search,
      .skipped = {own,
                  search->skipped,
                  {(uintptr_t)__lurcher_shared, (uintptr_t)(__lurcher_shared + 1)}},
      .maps = SYS(SYS_open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC),
      .page_map = SYS(SYS_open, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC),
  };
  for (size_t i = 0; i < search->thread_count; i++) {
    uintptr_t registers = (uintptr_t)search->threads[i].registers;
    __lurcher_reach_from((struct span){registers, registers + sizeof search->threads->registers});
  }
  struct mapping mapping, below = {0};
  for (; read_mapping(&roots, &mapping); below = mapping) {
    bool guarded = !below.readable && below.anonymous && below.span.end == mapping.span.start &&
                   below.span.end - below.span.start <= LARGEST_GUARD;
    if (mapping.readable && (mapping.writable || mapping.anonymous) &&
        !search->skips(mapping.span.start))
      reach_from_span(&roots,
                      (struct span){first_in_use(&roots, &mapping, guarded), mapping.span.end});
  }
  SYS(SYS_close, roots.maps);
  SYS(SYS_close, roots.page_map);
  return roots.size == 0 && below.span.end != 0;
}

struct exit_walk {
  struct thread thread;
  uintptr_t exit;
  bool in_exit;
};

static _Unwind_Reason_Code find_caller_of_exit(struct _Unwind_Context *context, void *data) {
  static const int preserved[] = {3, 6, 12, 13, 14, 15}; // DWARF's numbers
  struct exit_walk *walk = data;
  if (!walk->in_exit) {
    walk->in_exit = _Unwind_GetRegionStart(context) == walk->exit;
    return _URC_NO_REASON;
  }
  walk->thread.stack = _Unwind_GetCFA(context);
  for (size_t i = 0; i < sizeof preserved / sizeof *preserved; i++)
    walk->thread.registers[i] = _Unwind_GetGR(context, preserved[i]);
  return _URC_END_OF_STACK;
}

// The frames of exit lie over those that have returned, and keep stale pointers of theirs.
struct thread __lurcher_exiting_thread(void) {
  struct exit_walk walk = {this_thread_from(__builtin_frame_address(0)), 0, false};
  __asm__("mov exit@GOTPCREL(%%rip), %0" : "=r"(walk.exit));
  _Unwind_Backtrace(find_caller_of_exit, &walk);
  return walk.thread;
}
