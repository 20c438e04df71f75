// Correct code of the kinds that the memory checks could get in the way of.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

char *strchrnul(const char *text, int letter) {
  char *found = strchr(text, letter);
  return found ? found : (char *)text + strlen(text);
}

static void *volatile block;

__attribute__((noinline)) static void coroutine(void) { free(block = malloc(8)); }

// Calls it with no frame above, as a hand-made coroutine does.
__attribute__((noinline)) static void enter(void) {
  __asm__ volatile("mov %%rsp, %%r12; mov %%rbp, %%r13; sub $128, %%rsp; and $-16, %%rsp\n"
                   "xor %%ebp, %%ebp; call *%%rbx; mov %%r12, %%rsp; mov %%r13, %%rbp"
                   :
                   : "b"(coroutine)
                   : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
                     "memory", "cc");
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

static void *stack_size(void *size) {
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstacksize(&attributes, size);
  pthread_attr_destroy(&attributes);
  return NULL;
}

int main(void) {
  enum { MEBIBYTE = 1 << 20 };
  int command = getchar();
  if (command == 's')
    return *strchrnul("text", command);
  if (command == 'c')
    enter();
  if (command == 'r') {
    char *buffer = malloc(512 * MEBIBYTE);
    long before = page_faults();
    fread(buffer, 1, 512 * MEBIBYTE, stdin);
    free(buffer);
    return page_faults() - before > 1000;
  }
  if (command == 't') {
    pthread_attr_t attributes;
    pthread_t thread;
    size_t size;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MEBIBYTE);
    pthread_create(&thread, &attributes, stack_size, &size);
    pthread_join(thread, NULL);
    return size / MEBIBYTE;
  }
  return 0;
}
