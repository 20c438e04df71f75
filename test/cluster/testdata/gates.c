// Each bug lies behind a word that the solver cannot see, since the C library
// matches it. So a node has a finding only if it was given the word, or told.
#include <fcntl.h>
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef TABLE
#define TABLE 8
#endif

static char input[4 << 20];
static volatile int sink, zero;

__attribute__((noinline)) static void aborts(void) { abort(); }
__attribute__((noinline)) static void divides(void) { sink = 100 / zero; }
__attribute__((noinline)) static void shifts(void) { sink = 1 << (zero + 40); }
__attribute__((noinline)) static void large(void) { abort(); }
__attribute__((noinline)) static void solved(void) { abort(); }

// Only the sanitize program sees this one.
__attribute__((noinline)) static void overruns(void) {
  volatile char *table = calloc(TABLE + zero, 1);
  sink = table[TABLE + zero];
  free((void *)table);
}

// With STALL set, the trace program makes that file and then waits to be killed.
// The others are slow, which earns the trace a long time limit.
static void stall(void) {
  const char *mark = getenv("STALL");
  char path[4096] = "";
  if (!mark || readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    return;
  if (fnmatch("*/trace", path, 0) == 0 && creat(mark, 0644) >= 0)
    pause();
  sleep(1);
}

static int says(const char *word) { return fnmatch(word, input, 0) == 0; }

int main(void) {
  ssize_t size = 0;
  for (ssize_t got; (got = read(0, input + size, sizeof input - 1 - size)) > 0;)
    size += got;
  if (says("aborts*"))
    aborts();
  if (says("divides*"))
    divides();
  if (says("shifts*"))
    shifts();
  if (says("overruns*"))
    overruns();
  if (says("large*") && size > 2 << 20)
    large();
  if (says("riddle*")) {
    stall();
    uint32_t answer;
    memcpy(&answer, input + 8, sizeof answer);
    if (answer == 0x6c75725a)
      solved();
  }
  // The campaign's secret must not reach the program.
  if (getenv("LURCHER_SECRET"))
    abort();
  return 0;
}
