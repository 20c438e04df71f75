// System calls that bypass libc. The program may define functions with libc's
// names, ASan intercepts them, and they would change errno.
#ifndef LURCHER_SYSTEM_H
#define LURCHER_SYSTEM_H

#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

// Returns the result, or minus the error number.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline _Noreturn void exit_now(int status) {
  for (;;)
    SYS(SYS_exit_group, status);
}

// Returns zeroed private memory, or NULL.
static inline void *reserve(size_t size) {
  long address = SYS(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return address < 0 ? NULL : (void *)address;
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
