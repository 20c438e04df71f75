// Fails where a failure is easy to miss. The input's words are obeyed in order. Built
// with -DHARNESS it is a harness, with -DLOOP an __AFL_LOOP program, and otherwise it
// reads the file in its first argument in the way that its second names.
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink, armed, one = 1;
static char *volatile block, *volatile nowhere, *volatile page;
static sigjmp_buf recovery;
char first_table[12], second_table[20];

const char *__asan_default_options(void) { return "poison_heap=0:replace_intrin=0"; }
const char *__asan_default_suppressions(void) { return "interceptor_via_fun:obey"; }
__attribute__((weak)) void __sanitizer_set_death_callback(void (*)(void));

void __assert_fail(const char *test, const char *file, unsigned line, const char *function) {
  _exit(3);
}

static void leave(int number) { _exit(70); }
static void leave_quietly(void) { _exit(0); }
static void tidy(int number) { exit(0); }
static void nothing(int number) {}
static void stay(int number) { pause(); }
static void jump(int number) { siglongjmp(recovery, 1); }
static void reraise(int number) {
  signal(number, SIG_DFL);
  raise(number);
}
static void mend(int number, siginfo_t *info, void *context) {
  if (info->si_addr != page)
    _exit(71);
  mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

__attribute__((constructor)) static void handle_early(void) { signal(SIGILL, leave); }

APART static void poke(char *volatile at) { *at = 1; }
APART static void allocate(void) { block = malloc(24); }
APART static void release(void) { free(block); }
APART static void read_line(void) {
  char *line = NULL;
  sink = (int)getline(&line, &(size_t){0}, fmemopen("text\n", 5, "r"));
  block = line;
}
APART static void own_variables(int offset) {
  char before[10], after[40];
  poke(after);
  poke(before + offset);
}

static void pause_for(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }

static void obey(char *text) {
  int n = 0;
  for (char *rest, *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
#define IS(name) (strcmp(word, name) == 0)
    sscanf(word, "%d", &n);
    if (IS("signal"))
      signal(SIGSEGV, leave), signal(SIGABRT, leave);
    if (IS("sigset"))
      sigset(SIGSEGV, tidy);
    if (IS("ignore"))
      signal(SIGSEGV, SIG_IGN), signal(SIGABRT, SIG_IGN);
    if (IS("return"))
      signal(SIGSEGV, nothing);
    if (IS("stay"))
      signal(SIGSEGV, stay);
    if (IS("reraise"))
      signal(SIGSEGV, reraise);
    if (IS("jump") && (signal(SIGSEGV, jump), sigsetjmp(recovery, 1)))
      return;
    if (IS("altstack")) {
      static char stack[8192];
      sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
      sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    }
    if (IS("block")) {
      sigset_t set;
      sigemptyset(&set);
      sigaddset(&set, SIGSEGV);
      sigprocmask(SIG_BLOCK, &set, NULL);
    }
    if (IS("callback") && __sanitizer_set_death_callback)
      __sanitizer_set_death_callback(leave_quietly);
    if (IS("guard")) {
      sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = mend, .sa_flags = SA_SIGINFO}, NULL);
      page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      for (int i = 0; i < 300; i++)
        poke(page), mprotect(page, 4096, PROT_NONE);
    }
    // The child obeys the rest.
    if (IS("wait") || IS("detach") || IS("kill") || IS("await")) {
      pid_t child = fork();
      if (child == 0) {
        obey(rest);
        _exit(0);
      }
      if (IS("kill"))
        kill(child, n);
      if (IS("await"))
        pause();
      if (!IS("detach"))
        waitpid(child, NULL, 0);
      return;
    }
    if (IS("nap"))
      pause_for(n);
    if (IS("arm"))
      armed = 1;
    if (IS("segv") || (IS("fire") && armed))
      poke(nowhere);
    if (IS("abort"))
      abort();
    if (IS("trap"))
      __builtin_trap();
    if (IS("assert"))
      assert(!one);
    if (IS("add"))
      sink = INT_MAX + one;
    if (IS("starve"))
      raise(SIGKILL);
    if (IS("parent"))
      kill(getppid(), SIGKILL), pause();
    if (IS("allocate"))
      allocate();
    if (IS("getline"))
      read_line();
    if (IS("release"))
      block += n, release();
    if (IS("poke"))
      poke(block + n);
    if (IS("fill"))
      memset(block, 0, (size_t)n);
    if (IS("local"))
      own_variables(n);
    if (IS("first"))
      poke(first_table + n);
    if (IS("second"))
      poke(second_table + n);
    if (IS("huge")) {
      size_t size = (size_t)one * (SIZE_MAX > UINT_MAX ? SIZE_MAX / 4 : SIZE_MAX - 4096);
      void *aligned;
      if ((block = malloc(size)) || (block = calloc(size, 8)) || (block = realloc(malloc(1), size)) ||
          posix_memalign(&aligned, 64, size) == 0)
        abort();
    }
  }
}

static char text[256];
static sem_t asked, answered;

static void *work(void *unused) {
  for (;; sem_post(&answered)) {
    while (sem_wait(&asked)) {
    }
    obey(text);
  }
}

__attribute__((constructor)) static void start_worker(void) {
  if (getenv("WORKER"))
    pthread_create(&(pthread_t){0}, NULL, work, NULL);
}

static void dispatch(void) {
  static int ready;
  if (getenv("SET_UP") && !ready++)
    pause_for(atoi(getenv("SET_UP")));
  if (!getenv("WORKER"))
    return obey(text);
  int waits = text[0] != '&';
  sem_post(&asked);
  while (waits && sem_wait(&answered)) {
  }
}

#if defined HARNESS
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  size = size < sizeof text ? size : sizeof text - 1;
  memcpy(text, data, size);
  text[size] = 0;
  dispatch();
  return 0;
}
#elif defined LOOP
int main(void) {
  while (__AFL_LOOP(1000000)) {
    text[read(STDIN_FILENO, text, sizeof text - 1)] = 0;
    dispatch();
  }
}
#else
int main(int argc, char **argv) {
  const char *word = argc > 2 ? argv[2] : "pread";
  int file = open(argv[1], O_RDONLY);
  if (IS("pread"))
    sink = (int)pread(file, text, sizeof text - 1, 0);
  if (IS("mmap"))
    sink = *(char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0);
  if (IS("stdin"))
    sink = getchar();
  if (IS("child") && fork() == 0)
    _exit((int)read(file, text, 1));
  dispatch();
}
#endif
