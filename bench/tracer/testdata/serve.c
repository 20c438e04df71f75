// Preloaded into a plain program, with the sources of Lurcher's fork server, so
// that it forks at the start of main as the trace program does.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

typedef int main_function(int, char **, char **);

const uint32_t __lurcher_edge_count, __lurcher_check_count;
void __lurcher_start(void);

static main_function *real_main;

static int serve_then_main(int argc, char **argv, char **envp) {
  __lurcher_start();
  return real_main(argc, argv, envp);
}

int __libc_start_main(main_function *main, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
  __typeof__(__libc_start_main) *start = dlsym(RTLD_NEXT, "__libc_start_main");
  real_main = main;
  return start(serve_then_main, argc, argv, init, fini, loader_fini, stack_end);
}
