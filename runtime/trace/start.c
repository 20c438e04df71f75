/* Start-up: the shadow and the trace memory, and the fork server's hooks. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/core.h"

bool lurcher_tracing;
struct lurcher_memory lurcher_memory = {.free_work = UINT32_MAX};

__attribute__((weak)) void lurcher_prepare_models(void);
__attribute__((weak)) void lurcher_begin_models(void);
__attribute__((weak)) int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Only newer versions of glibc have this. */
__attribute__((weak)) extern char __libc_single_threaded;

static _Noreturn void give_up(const char *cause) {
  dprintf(STDERR_FILENO, "lurcher: the trace program cannot start: %s\n", cause);
  _exit(2);
}

/* Whether two regions are far apart, yet near enough in their low bits to come
 * to share shadow as they grow. */
static bool collide(uint64_t a, uint64_t b) {
  const uint64_t room = 1ull << 35;
  return a - b + room > 2 * room && ((a - b + room) & MARK_MASK) <= 2 * room;
}

static bool layout_is_unlucky(void) {
  void *probe = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(probe, 1);
  uintptr_t program = (uintptr_t)&lurcher_memory, libraries = (uintptr_t)probe;
  uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
  return collide(program, libraries) || collide(program, stack) || collide(libraries, stack);
}

/* Runs the program again, for a new layout. It returns after a few attempts. */
static void restart(char **argv, char **envp) {
  static char attempt[] = "LURCHER_TRACE_ATTEMPT=0";
  const size_t digit = sizeof attempt - 2;
  size_t count = 0, kept = 0;
  while (envp[count])
    count++;
  char *environment[count + 2];
  for (size_t i = 0; i < count; i++) {
    if (strncmp(envp[i], attempt, digit) == 0)
      attempt[digit] = envp[i][digit];
    else
      environment[kept++] = envp[i];
  }
  if (++attempt[digit] > '5')
    return;
  environment[kept++] = attempt;
  environment[kept] = NULL;
  /* With a huge stack limit the kernel puts libraries where the shadow goes. */
  struct rlimit limit;
  if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur > 1 << 30) {
    limit.rlim_cur = 1 << 30;
    setrlimit(RLIMIT_STACK, &limit);
  }
  execve("/proc/self/exe", argv, environment);
}

static void map_trace_memory(void) {
  struct stat64 status;
  if (fstat64(TRACE_DESCRIPTOR, &status) != 0 || status.st_size != TRACE_MEMORY_SIZE)
    return;
  char *memory = mmap((void *)TRACE_MEMORY_START, TRACE_MEMORY_SIZE, PROT_READ | PROT_WRITE,
                      MAP_SHARED, TRACE_DESCRIPTOR, 0);
  lurcher_memory.caches = mmap(NULL, sizeof *lurcher_memory.caches, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || lurcher_memory.caches == MAP_FAILED)
    give_up("the trace memory cannot be mapped");
  close(TRACE_DESCRIPTOR);
  madvise(memory, TRACE_MEMORY_SIZE, MADV_DONTDUMP);
  lurcher_memory.header = (void *)memory;
  lurcher_memory.events = (void *)(memory + TRACE_EVENTS_OFFSET);
  lurcher_memory.nodes = (void *)(memory + TRACE_NODES_OFFSET);
  lurcher_memory.tables = (void *)(memory + TRACE_TABLES_OFFSET);
}

static void prepare(int argc, char **argv, char **envp) {
  (void)argc;
  if (layout_is_unlucky())
    restart(argv, envp);
  if (!lurcher_map_shadow() || !lurcher_prepare_objects()) {
    restart(argv, envp);
    give_up("it needs " TRACE_ADDRESS_SPACE
            " of address space, of which it uses little: lift `ulimit -v`, and do "
            "not set vm.overcommit_memory to 2");
  }
  map_trace_memory();
}

/* Before any constructor, since those are instrumented. */
__attribute__((used,
               section(".preinit_array"))) static void (*const run_prepare)(int, char **,
                                                                            char **) = prepare;

static void share_tables(void) { lurcher_memory.alone = ""; }

__attribute__((constructor(101))) static void prepare_with_libc(void) {
  pthread_atfork(share_tables, NULL, NULL);
  lurcher_sort_globals();
  if (lurcher_prepare_models)
    lurcher_prepare_models();
}

static uint32_t at_most(uint32_t value, uint32_t limit) { return value < limit ? value : limit; }

static void clear_caches(void) {
  enum { PAGE = 1 << 12 };
  char *caches = (char *)lurcher_memory.caches;
  for (size_t at = 0; at < sizeof *lurcher_memory.caches; at += PAGE)
    lurcher_touch(caches + at);
  memset(caches, 0, sizeof *lurcher_memory.caches);
}

void __lurcher_trace_begin(void) {
  struct lurcher_memory *memory = &lurcher_memory;
  const struct trace_header *header = memory->header;
  if (!header)
    return;
  memory->run = header->run;
  memory->max_nodes = at_most(header->max_nodes, TRACE_MAX_NODES);
  memory->max_events = at_most(header->max_events, TRACE_MAX_EVENTS);
  memory->max_depth = at_most(header->max_depth, UINT16_MAX - 1);
  memory->free_work = header->free_work;
  memory->ample_work = header->ample_work;
  memory->allowance = (uint64_t)header->hot_limit * header->ample_work;
  memory->alone = &__libc_single_threaded ? &__libc_single_threaded : "";
  clear_caches();
  lurcher_tracing = memory->max_nodes > 0;
  if (lurcher_tracing && lurcher_begin_models)
    lurcher_begin_models();
}

static const uint8_t *harness_data;
static size_t harness_size;

const uint8_t *lurcher_harness_input(size_t *size) {
  *size = harness_size;
  return harness_data;
}

void __lurcher_trace_buffer(const uint8_t *data, size_t size) {
  if (!lurcher_tracing)
    return;
  harness_data = data;
  harness_size = size;
  lurcher_value arguments[] = {lurcher_concrete(64, (uintptr_t)data), lurcher_length(size)};
  lurcher_mark_input(data, 0, size);
  lurcher_add_object(data, arguments[1]);
  lurcher_pass(LLVMFuzzerTestOneInput, arguments, 2);
}
