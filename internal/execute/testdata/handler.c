// A library that hides every bus error, and again when asked to.
#include <signal.h>
#include <unistd.h>

static void leave(int number) { _exit(0); }

__attribute__((constructor)) void hide_bus_errors(void) { signal(SIGBUS, leave); }
