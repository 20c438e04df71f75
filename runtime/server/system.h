// System calls that bypass libc. The program may define functions with libc's
// names, ASan intercepts them, and they would change errno.
#ifndef LURCHER_SYSTEM_H
#define LURCHER_SYSTEM_H

#include "word.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>

#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// An address, too, may be negative.
static inline bool is_error(long result) { return (unsigned long)result > -4096ul; }

static inline _Noreturn void exit_now(int status) {
  for (;;)
    SYS(SYS_exit_group, status);
}

// Returns zeroed private memory, or NULL.
static inline void *reserve(size_t size) {
  long address = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return is_error(address) ? NULL : (void *)address;
}

static inline uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// Through libc, which needs no system call for this.
static inline uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return nanoseconds(time);
}

#endif
