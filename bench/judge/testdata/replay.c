// A fork server for any dynamically linked program, loaded with LD_PRELOAD. For each line on
// descriptor 3, which gives a limit in milliseconds of CPU time, it runs main in a fresh child.
// Arguments may follow the limit, each after a tab; they replace the program's own.
// Sanitizer reports go to descriptor 4, followed by a line "replayed STATUS".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUESTS = 3, REPLIES = 4, WALL_SECONDS = 30, MOST_ARGUMENTS = 256 };

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

__attribute__((weak)) void __sanitizer_set_report_fd(void *descriptor);

static main_function *program_main;

static int run(int argc, char **argv, char **envp, char *request) {
  static char *given[MOST_ARGUMENTS + 1];
  request[strcspn(request, "\n")] = 0;
  long milliseconds = atol(strsep(&request, "\t"));
  if (request) {
    given[0] = argv[0];
    for (argc = 1, argv = given; request && argc < MOST_ARGUMENTS;)
      given[argc++] = strsep(&request, "\t");
  }
  // Left open, the requests would be rewound when the child exits.
  close(REQUESTS);
  if (__sanitizer_set_report_fd)
    __sanitizer_set_report_fd((void *)REPLIES);
  // The limit is in CPU time, so that a score does not depend on the machine's load.
  struct itimerval limit = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_PROF, &limit, NULL);
  alarm(WALL_SECONDS);
  return program_main(argc, argv, envp);
}

static int serve(int argc, char **argv, char **envp) {
  FILE *requests = fdopen(REQUESTS, "r");
  static char line[32 << 10];
  while (requests && fgets(line, sizeof line, requests)) {
    // ASan's fork handlers, which _Fork skips, would take most of the time.
    pid_t child = _Fork();
    if (child == 0)
      exit(run(argc, argv, envp, line));
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
      _exit(1);
    dprintf(REPLIES, "\nreplayed %d\n", status);
  }
  _exit(0);
}

int __libc_start_main(main_function *entry, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
  start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
  program_main = entry;
  return start(serve, argc, argv, init, fini, loader_fini, stack_end);
}
