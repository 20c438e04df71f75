// Loaded with LD_PRELOAD, this calls a harness's main for each file that standard input names,
// many in one process. It writes the number of each that ends its process to descriptor 3.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULTS = 3, RUNS_OF_A_CHILD = 2000, LIMIT_MICROSECONDS = 100000, PATH_SIZE = 128 };

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

static main_function *program_main;
static char (*paths)[PATH_SIZE];
static size_t count;
static volatile size_t *next;

static void *share(size_t size) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1,
              0);
}

static _Noreturn void run_some(char *name, char **envp) {
  for (int runs = 0; runs < RUNS_OF_A_CHILD && *next < count; runs++, ++*next) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, LIMIT_MICROSECONDS}}, NULL);
    alarm(1); // an earlier input may have left a lock that this one sleeps on
    program_main(2, (char *[]){name, paths[*next], NULL}, envp);
    close_range(RESULTS, ~0u, 0);
  }
  _exit(0);
}

static int sieve(int argc, char **argv, char **envp) {
  (void)argc;
  paths = share((size_t)atol(argv[1]) * PATH_SIZE + PATH_SIZE);
  next = share(sizeof *next);
  while (scanf("%127s", paths[count]) == 1)
    count++;
  while (*next < count) {
    pid_t child = _Fork();
    if (child == 0)
      run_some(argv[0], envp);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
      _exit(1);
    if (status != 0 && status != SIGPROF)
      dprintf(RESULTS, "%zu\n", *next);
    *next += status != 0;
  }
  _exit(0);
}

int __libc_start_main(main_function *entry, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
  start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
  program_main = entry;
  return start(sieve, argc, argv, init, fini, loader_fini, stack_end);
}
