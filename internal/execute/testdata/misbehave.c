// Does what the input's first word says. Built with -DHARNESS it is a harness,
// with -DLOOP an __AFL_LOOP program, and otherwise reads a file or stdin.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *path;
static volatile int sink;
static char *volatile block;
static int runs;

static int initialised = 7;
static __thread int per_thread = 9;
static char table[1 << 22];

static void *nothing(void *argument) { return argument; }
static void on_signal(int number) { sink = number; }
static void at_end(void) { sink++; }

static int recurse(int depth) {
  volatile char frame[256];
  frame[0] = (char)depth;
  return sink < 0 ? 0 : recurse(depth + 1) + frame[0];
}

// Returns the first sign of an earlier run, after leaving all of them behind.
static int soil(size_t n) {
  struct sigaction action;
  sigset_t blocked;
  sigaction(SIGUSR1, NULL, &action);
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  size_t size = 300000 + n * 4096;
  char *zeroed = calloc(size, 1), *cell = &table[n * 8191 % sizeof table];
  char *fixed = mmap((void *)(sizeof(long) == 8 ? 0x7e0000000000 : 0xe0000000), 4096, PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  int signs[] = {
      initialised++ != 7,
      per_thread++ != 9,
      memchr(table, 1, sizeof table) != NULL,
      memchr(zeroed, 1, size) != NULL,
      fixed == MAP_FAILED,
      open("/dev/null", O_RDONLY) > 4,
      action.sa_handler != SIG_DFL,
      sigismember(&blocked, SIGUSR2),
      getenv("SOILED") != NULL,
      strcmp(setlocale(LC_ALL, NULL), "C") != 0,
      rand() != 1804289383,
      umask(0777) == 0777,
      alarm(1000) != 0,
      setgid(getgid()) != 0 || setuid(getuid()) != 0,
      signal(SIGWINCH, on_signal) != SIG_DFL,
      fcntl(STDIN_FILENO, F_GETFD) < 0,
      puts("text") < 0 || fclose(stdout) != 0,
  };
  *cell = 1;
  memset(zeroed, 1, size);
  signal(SIGUSR1, on_signal);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  setenv("SOILED", "1", 1);
  setlocale(LC_ALL, "C.UTF-8");
  atexit(at_end);
  close(STDIN_FILENO);
  for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
    if (signs[i])
      return 100 + (int)i;
  return 0;
}

static int obey(const char *input, size_t size) {
  char word[32] = "";
  int n = 0;
  sscanf(input, "%31s %d", word, &n);
  runs++;
#define IS(text) (strcmp(word, text) == 0)
  if (IS("exit"))
    exit(n);
  if (IS("size"))
    exit((int)(size % 251));
  if (IS("runs"))
    exit(runs);
  if (IS("young"))
    exit(runs < n);
  if (IS("repeat"))
    for (int i = 0; i < n; i++)
      sink = i;
  if (IS("add"))
    sink = INT_MAX - 5 + n;
  if (IS("divide"))
    sink = 100 / n;
  if (IS("overflow")) {
    block = malloc(8);
    block[n] = 1;
  }
  if (IS("copy"))
    memcpy(block = malloc(8), input, (size_t)n);
  if (IS("free")) {
    free(block = malloc(8));
    free(block);
  }
  if (IS("segv"))
    *block = 1;
  if (IS("jump"))
    ((void (*)(void))block)();
  if (IS("recurse"))
    sink = recurse(0);
  if (IS("abort"))
    abort();
  if (IS("deaf"))
    for (int number = 1; number < NSIG; number++)
      signal(number, SIG_IGN);
  if (IS("spin") || IS("deaf"))
    for (;;)
      sink = 0;
  if (IS("sleep"))
    sleep(1000);
  if (IS("stop"))
    raise(SIGSTOP);
  if (IS("eat"))
    for (;;)
      memset(block = malloc(1 << 20), 1, 1 << 20);
  if (IS("leak"))
    memset(block = malloc(1 << 16), 1, 1 << 16);
  if (IS("flood"))
    for (int i = 0; i < 2000; i++)
      fprintf(i % 2 ? stderr : stdout, "%*d\n", 4000, i);
  if (IS("close"))
    for (int i = 0; i < 1024; i++)
      close(i);
  if (IS("chdir"))
    sink = chdir("/");
  if (IS("delete") && path)
    unlink(path);
  if (IS("rewrite") && path)
    sink = truncate(path, 9999) + chmod(path, 0);
  if (IS("fork"))
    sink = fork();
  if ((IS("daemon") || IS("family")) && fork() == 0) {
    setsid();
    sink = fork();
    sleep(1000);
  }
  if (IS("family"))
    sleep(1000);
  if (IS("parent"))
    kill(getppid(), SIGKILL);
  if (IS("thread")) {
    pthread_t thread;
    pthread_create(&thread, NULL, nothing, NULL);
    pthread_join(thread, NULL);
  }
  if (IS("mask")) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
  }
  if (IS("network")) {
    struct stat space;
    exit(stat("/proc/self/ns/net", &space) == 0 && (int)(space.st_ino % 1000000) == n);
  }
  if (IS("soil"))
    exit(soil((size_t)n));
  if (IS("soil-crash")) {
    sink = soil((size_t)n);
    *block = 1;
  }
  if (IS("soil-spin"))
    for (sink = soil((size_t)n);;)
      munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
  // In a folder that is really written, a file named by the pid is state that no rewind undoes.
  if (IS("addresses")) {
    size_t hash = 0;
    for (size_t bytes = 8; bytes < 200000; bytes *= 3)
      hash = hash * 31 + (size_t)malloc(bytes);
    exit((int)(hash % 251));
  }
  if (IS("remember")) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "remembered.%d", getpid());
    exit(mkdir(name, 0700) != 0);
  }
  return 0;
}

static char text[1 << 17];

#if defined HARNESS
int LLVMFuzzerInitialize(int *argc, char ***argv) {
  runs = 10;
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 4 && memcmp(data, "past", 4) == 0)
    sink = data[size];
  size_t kept = size < 64 ? size : 64;
  memcpy(text, data, kept);
  text[kept] = 0;
  return obey(text, size);
}
#elif defined LOOP
int main(void) {
  runs = 10;
  __AFL_INIT();
  while (__AFL_LOOP(5)) {
    size_t size = (size_t)read(STDIN_FILENO, text, sizeof text - 1);
    text[size] = 0;
    obey(text, size);
  }
}
#else
int main(int argc, char **argv) {
  path = argv[1];
  FILE *file = path ? fopen(path, "rb") : stdin;
  return obey(text, fread(text, 1, sizeof text - 1, file));
}
#endif
