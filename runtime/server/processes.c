// Looks at the server's children through /proc. The server may be in a pid
// namespace of its own, so /proc knows them by other numbers than it does.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static bool read_text(const char *path, char *text, size_t capacity) {
  long file = SYS(SYS_open, path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  long size = SYS(SYS_read, file, text, capacity - 1);
  SYS(SYS_close, file);
  text[size > 0 ? size : 0] = 0;
  return size > 0;
}

static long number_in_proc(int child) {
  long handle = SYS(SYS_pidfd_open, child, 0);
  if (handle < 0)
    return child;
  char path[64], text[512];
  snprintf(path, sizeof path, "/proc/self/fdinfo/%ld", handle);
  const char *line = read_text(path, text, sizeof text) ? strstr(text, "\nPid:") : NULL;
  SYS(SYS_close, handle);
  return line ? strtol(line + strlen("\nPid:"), NULL, 10) : child;
}

uint64_t __lurcher_cpu_time(int child) {
  enum { PROCESS_CPU_CLOCK = 2 };
  struct timespec cpu = {0};
  SYS(SYS_clock_gettime, (int)(~(unsigned)child << 3 | PROCESS_CPU_CLOCK), &cpu);
  return nanoseconds(cpu);
}

struct lurcher_usage __lurcher_usage(int child) {
  enum { STATE_FIELD = 3, RESIDENT_FIELD = 24 };
  struct lurcher_usage usage = {0};
  char path[64], text[1024];
  long number = number_in_proc(child);
  snprintf(path, sizeof path, "/proc/%ld/stat", number);
  const char *field = read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
  if (!field)
    return usage;
  field += strlen(") ");
  usage.runnable = *field == 'R';
  if (!usage.runnable) { // it may be waiting for a thread that is waiting for a core
    snprintf(path, sizeof path, "/proc/%ld/task", number);
    usage.runnable = __lurcher_busy_threads(path) > 0;
  }
  for (int i = STATE_FIELD; field && i < RESIDENT_FIELD; i++)
    field = strchr(field + 1, ' ');
  if (field)
    usage.resident = strtoull(field, NULL, 10) * LURCHER_PAGE;
  return usage;
}

static bool kill_children(void) {
  char text[4096], path[64];
  bool killed = false;
  if (!read_text("/proc/thread-self/children", text, sizeof text))
    return false;
  // A number is whole only if a space follows it.
  for (char *next = text; strchr(next, ' '); next++) {
    snprintf(path, sizeof path, "/proc/%ld", strtol(next, &next, 10));
    long handle = SYS(SYS_open, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (handle < 0)
      continue;
    killed |= SYS(SYS_pidfd_send_signal, handle, SIGKILL, 0, 0) == 0;
    SYS(SYS_close, handle);
  }
  return killed;
}

// The server inherits every orphan of the program, so killing its children
// until it has none reaches all descendants, whatever their session.
void __lurcher_kill_strays(void) {
  for (;;) {
    long ended = SYS(SYS_wait4, -1, 0, WNOHANG | __WALL);
    if (ended < 0 || (ended == 0 && !kill_children()))
      return;
    if (ended == 0)
      SYS(SYS_wait4, -1, 0, __WALL);
  }
}
