// What lurcher debug needs to stop the program. internal/debugger has the other half.
#include "sanitize/sanitize.h"

#include <stdlib.h>
#include <unistd.h>

volatile uint32_t __lurcher_failing_check;

// The place for a breakpoint, whose condition would be too slow for every failure of a check.
__attribute__((noinline)) void __lurcher_stop_at_check(void) { __asm__ volatile(""); }

void __lurcher_show_to_debugger(uint32_t check) {
  __lurcher_failing_check = check;
  __lurcher_stop_at_check();
}

// The signal stops a run that hangs.
__attribute__((constructor)) static void set_alarm(void) {
  const char *seconds = getenv("LURCHER_ALARM");
  if (seconds)
    alarm((unsigned)atoi(seconds));
}
