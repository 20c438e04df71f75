// Uses each of afl-cc's macros. With -DLOOP it runs many inputs in one process.
#include <stdio.h>

#ifndef __AFL_COMPILER
#error "only for afl-cc"
#endif

__AFL_FUZZ_INIT()
__AFL_COVERAGE();
__AFL_COVERAGE_START_OFF();

#define STEP(name) \
  __attribute__((noinline)) static void name(void) { puts(#name); }
STEP(early)
STEP(first)
STEP(hidden)
STEP(last)

int main(void) {
  __AFL_LSAN_OFF();
  __AFL_INIT();
  __AFL_LSAN_ON();
  unsigned char *input = __AFL_FUZZ_TESTCASE_BUF;
  early();
  __AFL_COVERAGE_ON();
#ifdef LOOP
  while (__AFL_LOOP(1000))
#endif
  {
    first();
    int command = __AFL_FUZZ_TESTCASE_LEN > 0 && __AFL_FUZZ_TESTCASE_LEN < 3 ? input[0] : 0;
    if (command == 'd')
      __AFL_COVERAGE_DISCARD();
    if (command == 's')
      __AFL_COVERAGE_SKIP();
    __AFL_COVERAGE_OFF();
    hidden();
    __AFL_COVERAGE_ON();
    last();
    __AFL_LEAK_CHECK();
  }
  return 0;
}
