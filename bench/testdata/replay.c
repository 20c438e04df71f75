// A fork server for any dynamically linked program, loaded with LD_PRELOAD. It reads a path a
// line from descriptor 3, and runs main in a fresh child with that path in place of "@@".
// Sanitizer reports go to descriptor 4, followed by a line "replayed STATUS".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REQUESTS = 3, REPLIES = 4, CPU_SECONDS = 1, WALL_SECONDS = 60 };

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

__attribute__((weak)) void __sanitizer_set_report_fd(void *descriptor);

static main_function *program_main;

static int run(int argc, char **argv, char **envp, char *path) {
  // Left open, the requests would be rewound when the child exits.
  close(REQUESTS);
  for (int i = 1; i < argc; i++)
    if (strcmp(argv[i], "@@") == 0)
      argv[i] = path;
  if (__sanitizer_set_report_fd)
    __sanitizer_set_report_fd((void *)REPLIES);
  // The limit is in CPU time, so that a score does not depend on the machine's load.
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS}, NULL);
  alarm(WALL_SECONDS);
  return program_main(argc, argv, envp);
}

static int serve(int argc, char **argv, char **envp) {
  FILE *requests = fdopen(REQUESTS, "r");
  char path[4096];
  while (requests && fgets(path, sizeof path, requests)) {
    path[strcspn(path, "\n")] = 0;
    // ASan's fork handlers, which _Fork skips, would take most of the time.
    pid_t child = _Fork();
    if (child == 0)
      exit(run(argc, argv, envp, path));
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
