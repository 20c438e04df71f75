// Suspects leaks. Most runs leave no block, or only such as runs have left before. A search
// of the heap follows any other run, and the rest as its share of the time allows. In a
// persistent child it finds what all the runs since the last search have lost.
#define _GNU_SOURCE
#include "leaks/leaks.h"
#include "memory/heap.h"

#include <link.h>
#include <stdlib.h>

extern void *__libc_stack_end;

enum {
  // Searches that may wait get one part in this many of the time.
  SHARE = 100,
  // How far ahead of that they may get, for runs that leave a new mixture of blocks.
  ADVANCE_NS = 500000000,
  // With no new block, only an old one can have been lost.
  IDLE_NS = 500000000,
  SEEN_BITS = 1 << 18,
  EXCUSED_SITE = 0,
  PREFIX_BLOCKS = 64,
};

// All children of a server share this, and no rewind undoes it.
static struct record {
  uint64_t due; // the time of the next search
  uint64_t sites[SEEN_BITS / 64], mixtures[SEEN_BITS / 64];
  struct lurcher_block *pending[MAX_PENDING];
} *record;

// Whether a run has left a block since the last search.
static bool has_unsearched;
// How the run ended. A block that is still held at one exit may be lost at another.
static uint32_t ending;

static bool is_in(const uint64_t *set, uint32_t hash) {
  return set[hash % SEEN_BITS / 64] >> hash % 64 & 1;
}

static void add_to(uint64_t *set, uint32_t hash) {
  set[hash % SEEN_BITS / 64] |= 1ull << hash % 64;
}

static void remove_from(uint64_t *set, uint32_t hash) {
  set[hash % SEEN_BITS / 64] &= ~(1ull << hash % 64);
}

static struct range words_from(uintptr_t start, size_t size) {
  return (struct range){round_up(start, sizeof start), start + size};
}

static int reach_from_module(struct dl_phdr_info *module, size_t size, void *search) {
  (void)size;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
      __lurcher_reach_from_pages(
          search, words_from(module->dlpi_addr + segment->p_vaddr, segment->p_memsz));
    else if (segment->p_type == PT_TLS && module->dlpi_tls_data)
      __lurcher_reach_from(search, words_from((uintptr_t)module->dlpi_tls_data, segment->p_memsz));
  }
  return 0;
}

// This tells how many runs ago the block was allocated. Its site is new again until the
// driver knows, which may repeat the run before it looks.
static void suspect(const struct lurcher_block *block, uint64_t bytes, uint64_t blocks) {
  (void)bytes, (void)blocks;
  uint32_t age = __lurcher_shared->control.prefix_ns ? 0 : __lurcher_heap.run - block->run;
  if (block->site != EXCUSED_SITE &&
      !__lurcher_add_suspicion(LURCHER_LEAK, age, block->site, ending))
    remove_from(record->sites, mix(block->site, ending));
}

// Lost blocks leave the list, so that no later search pays for them. One that was not
// lost after all can still be freed.
static void drop_lost(void) {
  struct lurcher_heap *heap = &__lurcher_heap;
  for (struct lurcher_block *block = heap->newest, *older; block; block = older) {
    older = block->older;
    if (block->mark == REACHED) {
      block->mark = UNREACHED;
      continue;
    }
    if (older)
      older->newer = block->newer;
    *(block->newer ? &block->newer->older : &heap->newest) = older;
    block->older = block->newer = block;
  }
}

// Other threads' stacks and the program's own mappings are left out, at the price of a
// replay for each site whose blocks only they hold. The run is not charged for the search.
static void search_heap(struct thread self) {
  enum { DEEPEST_STACK = 1 << 30 };
  struct lurcher_control *control = &__lurcher_shared->control;
  uint64_t began = now();
  control->awaiting = true;
  struct leak_search search = {
      .heap = {HEAP_START, HEAP_TABLES},
      .pending = record->pending,
      .most_pending = MAX_PENDING,
      .page_map = __lurcher_open_page_map(),
  };
  __lurcher_reach_from_registers(&search, &self);
  __lurcher_reach_from(&search, words_from(self.descriptor, THREAD_DESCRIPTOR_SIZE));
  if ((uintptr_t)__libc_stack_end - self.stack < DEEPEST_STACK)
    __lurcher_reach_from_pages(&search, (struct range){self.stack, (uintptr_t)__libc_stack_end});
  dl_iterate_phdr(reach_from_module, &search);
  // The rest costs each lost block once, and less than its allocation did.
  record->due = (record->due > began ? record->due : began) + SHARE * (now() - began);
  __lurcher_find_lost(&search, __lurcher_heap.newest, suspect);
  drop_lost();
  SYS(SYS_close, search.page_map);
  has_unsearched = false;
  control->started += now() - began;
  control->awaiting = false;
}

static bool search_is_due(void) {
  const struct lurcher_heap *heap = &__lurcher_heap;
  uint64_t time = __lurcher_shared->control.started;
  // A run may lose a block of the prefix too.
  size_t left = heap->live_in_run + (__lurcher_shared->control.prefix_ns ? PREFIX_BLOCKS : 0);
  if (!left)
    return heap->newest && time >= record->due + (has_unsearched ? 0 : IDLE_NS);
  has_unsearched = true;
  bool due = time >= record->due;
  uint32_t mixture = 0;
  for (const struct lurcher_block *block = heap->newest; block && left--; block = block->older) {
    uint32_t site = mix(block->site, ending);
    mixture += site;
    if (!is_in(record->sites, site)) {
      add_to(record->sites, site);
      due = true;
    }
  }
  due |= time + ADVANCE_NS >= record->due && !is_in(record->mixtures, mixture);
  if (due)
    add_to(record->mixtures, mixture);
  return due;
}

void __lurcher_excuse_run(void) {
  const struct lurcher_heap *heap = &__lurcher_heap;
  __lurcher_heap_lock();
  for (struct lurcher_block *block = heap->newest; block && block->run == heap->run;
       block = block->older)
    block->site = EXCUSED_SITE;
  __lurcher_heap_unlock();
}

// The stack is NULL inside exit. A replay of a run that made a bad access would end there, and
// settle the suspicion unseen.
static void end_run(const void *stack) {
  if (!record || !__lurcher_is_runner || __lurcher_is_plain)
    return;
  if (run_misused_memory())
    return __lurcher_excuse_run();
  __lurcher_heap_lock();
  if (search_is_due())
    search_heap(stack ? this_thread_from(stack) : __lurcher_exiting_thread());
  __lurcher_heap_unlock();
}

// The caller's registers are saved in this frame.
__attribute__((noinline, disable_tail_calls)) void __lurcher_suspect_leaks(void) {
  __builtin_unwind_init();
  const void *stack;
  __asm__ volatile("mov " STACK_POINTER ", %0" : "=r"(stack));
  end_run(stack);
}

// The depth of the stack tells a return from main from a call of exit.
static void at_exit(void) {
  enum { DEEP = 1024 };
  uintptr_t depth = (uintptr_t)__libc_stack_end - (uintptr_t)__builtin_frame_address(0);
  ending = depth < DEEP ? (uint32_t)depth : DEEP;
  if (!__lurcher_is_harness)
    end_run(NULL);
}

// Before the program's own constructors, and so after their destructors.
__attribute__((constructor(101))) static void catch_exit(void) { atexit(at_exit); }

void __lurcher_leaks_setup(void) { record = share(sizeof *record); }
