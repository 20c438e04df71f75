// What the parts of the fuzz program's runtime share.
#ifndef LURCHER_FUZZ_H
#define LURCHER_FUZZ_H

#include "server/server.h"

#include <sys/mman.h>

#pragma GCC visibility push(hidden)

// coverage.c
void __lurcher_coverage_setup(void);
void __lurcher_coverage_clear(void);
uint32_t __lurcher_coverage_judge(bool keep);

// suspicions.c. Each of the first two returns whether the driver knows of it already.
bool __lurcher_suspect(uint32_t kind, uintptr_t site, uint32_t detail);
bool __lurcher_add_suspicion(uint32_t kind, uintptr_t site, uint32_t context, uint32_t detail);
uint32_t __lurcher_judge_suspicions(void);

// memory/headroom.c
void __lurcher_headroom_setup(void);
void __lurcher_headroom_begin_run(void);
uint32_t __lurcher_judge_headroom(void);

// harness.c
void __lurcher_harness_setup(void);
void __lurcher_call_harness(lurcher_harness *test, const uint8_t *input, size_t size);
void __lurcher_suspect_exit(const char *function, bool in_handler);

// verdict.c. The first two stand around the call of a harness.
void __lurcher_begin_verdict(void);
void __lurcher_take_verdict(int result);
uint32_t __lurcher_judge_run(bool keep);

// leaks.c
void __lurcher_leaks_setup(void);
// Ends a pass of a persistent loop. A run that ends in exit needs no call.
void __lurcher_suspect_leaks(void);
// Lets this run lose its blocks unsuspected.
void __lurcher_excuse_run(void);

// afl.c: the same roles under AFL++'s fork server protocol.
void __lurcher_afl_serve(void);
bool __lurcher_afl_loop(uint64_t pass, uint64_t limit);
// The input in AFL++'s shared memory, or NULL if it comes by a file.
const uint8_t *__lurcher_afl_input(uint32_t *size);

// compare.c: logs this process's comparisons from one call to the other.
void __lurcher_log_compares(void);
void __lurcher_stop_logging_compares(void);

// role.c: spares later runs what they need not do. Only the first call counts.
void __lurcher_economise(void);

// prefix.c. The first returns true if the program is to go on, and be stopped at a later fork
// point.
bool __lurcher_skip_prefix(void);
// For a program that loops by itself, and so pays for its prefix once in many runs.
void __lurcher_refuse_prefix(void);
// Completes the counters of a run that has been judged.
void __lurcher_add_prefix_edges(void);

// modules.c
void __lurcher_keep_modules(void);

// rewind.c: returns at the start of this and each later run of the process.
void __lurcher_rewind_point(void);
// If this process rewinds, it ends, and a plain child repeats the run.
void __lurcher_rewind_refuse(long call);
// If this process rewinds, its run ends as a crash.
void __lurcher_rewind_crash(int number);

#pragma GCC visibility pop

static inline uint32_t mix(uint32_t hash, uint32_t value) {
  hash = (hash ^ value) * 0x9e3779b1;
  return hash ^ hash >> 15;
}

// Returns zeroed memory that all children share, and that neither a fork nor a rewind copies.
static inline void *share(size_t size) {
  long address = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (is_error(address))
    __lurcher_fail("map shared memory", address);
  return (void *)address;
}

static inline size_t whole_pages(size_t size) {
  return (size + LURCHER_PAGE - 1) & ~(size_t)(LURCHER_PAGE - 1);
}

#endif
