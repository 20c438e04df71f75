// Tells the role when a harness ends the process in which it was given an input.
#define _GNU_SOURCE
#include "server/server.h"

#include <stdlib.h>
#include <unistd.h>

// A child of vfork shares __lurcher_is_runner with its parent.
static void tell(const char *function, bool in_handler) {
  if (__lurcher_role.harness_exits && SYS(SYS_getpid) == __lurcher_runner && !run_has_failed())
    __lurcher_role.harness_exits(function, in_handler);
}

static void on_usual_exit(void) { tell("exit", true); }
static void on_quick_exit(void) { tell("quick_exit", true); }

// Handlers also see the C library's own calls, as in errx.
void __lurcher_catch_exits(void) {
  atexit(on_usual_exit);
  at_quick_exit(on_quick_exit);
}

void _exit(int status) {
  tell("_exit", false);
  exit_now(status);
}

void _Exit(int status) {
  tell("_Exit", false);
  exit_now(status);
}
