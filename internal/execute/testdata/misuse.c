// Misuses of memory in C.
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "misuse.h"

static const uint8_t *input;
static size_t input_size;
static char *early_block, *early_pool;
char global_array[13], static_pool[64];
static _Thread_local char per_thread[8];

__attribute__((constructor)) static void allocate_early(void) {
  early_block = malloc(13);
  early_pool = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASAN_POISON_MEMORY_REGION(early_pool, 4096);
  ASAN_POISON_MEMORY_REGION(static_pool, sizeof static_pool);
}

// A block of 13 bytes with a string of 12 letters, or 13 and no end.
static char *text(int bad) {
  char *block = memset(malloc(thirteen), 'a', thirteen);
  block[12] = (char)('a' * bad);
  return block;
}

APART static char *dangle(void) {
  char local[16] = "gone";
  return pick(1, 0, local);
}

static jmp_buf back;
APART static void descend(int depth) {
  char local[40];
  poke(local);
  if (!depth)
    longjmp(back, 1);
  descend(depth - 1);
  poke(local);
}

APART static void leave_poison(void) {
  char wide[4000];
  poke(wide);
}

APART static long add_all(int count, ...) {
  va_list list;
  va_start(list, count);
  long sum = 0;
  while (count--)
    sum += va_arg(list, long);
  va_end(list);
  return sum;
}

struct record {
  long long fields[6];
};
APART static void by_value(struct record record, int at) { peek((char *)&record + at); }

// The C library gives this parts of its own frames.
static ssize_t take_output(void *cookie, const char *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    peek(bytes + i);
  return (ssize_t)size;
}

static void *churn(void *bad) {
  for (int i = 0; i < 2000; i++)
    free(text(0));
  char local[13];
  poke(local + 12 + (intptr_t)bad);
  return 0;
}

static ucontext_t outside, inside;
static void switch_away(void) {
  char local[13];
  leave_poison();
  poke(local);
  swapcontext(&inside, &outside);
  poke(local + 12);
}

#define BLOCK(...)                                                                                 \
  do {                                                                                             \
    char *block = text(0);                                                                         \
    __VA_ARGS__;                                                                                   \
    free(block);                                                                                   \
  } while (0)
#define STRING(...)                                                                                \
  do {                                                                                             \
    char *block = text(bad);                                                                       \
    __VA_ARGS__;                                                                                   \
    free(block);                                                                                   \
  } while (0)

// Only a rewind poisons a pool of main's again.
#ifdef HARNESS
#define POOL_END(pool) ASAN_POISON_MEMORY_REGION(pool, 16)
#else
#define POOL_END(pool)
#endif

CASE(heap_after) { BLOCK(peek(block + 12 + bad)); }
CASE(heap_before) { BLOCK(poke(block - bad)); }
CASE(heap_far) { BLOCK(peek(block + 12 + 700 * bad)); }
CASE(heap_word) { BLOCK(int word; memcpy(&word, block + 9 + bad, 4); sink = word); }
CASE(heap_fields) {
  long long *words = calloc(6 - bad, 8);
  for (int i = 0; i < 2; i++)
    sink = words[0] + words[2] + words[5] + words[3];
  free(words);
}
CASE(heap_pair) {
  volatile long long *words = calloc(4 - bad, 8);
  sink = words[1] + words[0] + words[3];
  free((long *)words);
}
CASE(large) {
  char *block = malloc(thirteen << 14);
  poke(block + (13 << 14) - 1 + bad);
  free(block);
}
CASE(huge) {
  char *block = malloc(thirteen << 22 | 3);
  poke(block + (13 << 22) + 2 + bad);
  free(block);
}
CASE(aligned) {
  char *block = aligned_alloc(256, 512);
  if ((uintptr_t)block % 256)
    abort();
  peek(block - bad);
  free(block);
}
CASE(early) { peek(early_block + 12 + bad); }
CASE(zeroed) {
  for (int i = 0; i < 90; i++) {
    char *block = calloc(1, 70000);
    if (block[69999])
      abort();
    block[69999] = 1;
    peek(block + 69999 + bad);
    free(block);
  };
}
CASE(freed) {
  char *old = text(0);
  free(old);
  BLOCK(peek(pick(bad, block, old)));
}
CASE(freed_between) {
  volatile char *block = text(0);
  sink = *block;
  free(pick(bad, 0, (char *)block));
  sink = *block;
  free(pick(bad, (char *)block, 0));
}
CASE(moved) {
  char *old = text(0);
  char *block = realloc(old, 14);
  peek(pick(bad, block, old));
  free(block);
}
CASE(grown) {
  char *block = 0;
  for (int i = 1; i < 300; i++)
    (block = realloc(block, i))[i - 1] = (char)i;
  if (block[99] != 100)
    abort();
  peek(block + 298 + bad);
  free(block);
}
CASE(freed_twice) { BLOCK(free(pick(bad, 0, block))); }
CASE(freed_inside) {
  char *block = text(0);
  free(block + bad);
  free(pick(bad, 0, block));
}
CASE(stack_after) {
  char local[13];
  poke(local + 12 + bad);
}
CASE(stack_before) {
  int local = 0;
  peek((char *)&local - bad);
}
CASE(argument) { by_value((struct record){0}, 47 + bad); }
CASE(variable_array) {
  for (int i = 0; i < 2; i++) {
    char local[thirteen + i];
    poke(local + 12 + bad);
  };
}
CASE(allocated_on_stack) { peek((char *)alloca(thirteen) - bad); }
CASE(scope) {
  char outer[4] = "";
  char *at;
  {
    char inner[4] = "";
    at = pick(bad, outer, inner);
  }
  peek(at);
}
CASE(returned) { peek(pick(bad, global_array, dangle())); }
CASE(global_after) { poke(global_array + 12 + bad); }
CASE(literal) { peek(&"abc"[3] + bad); }
CASE(jumped) {
  if (!setjmp(back))
    descend(9);
  sink = add_all(9, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L);
  BLOCK(peek(block - bad));
}
CASE(called_back) {
  leave_poison();
  FILE *out = fopencookie(0, "w", (cookie_io_functions_t){.write = take_output});
  setbuf(out, 0);
  fprintf(out, "%900f", 1.5);
  fclose(out);
  BLOCK(peek(block - bad));
}
CASE(other_stack) {
  char *stack = malloc(1 << 18);
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 18};
  inside.uc_link = &outside;
  makecontext(&inside, switch_away, 0);
  swapcontext(&outside, &inside);
  swapcontext(&outside, &inside);
  memset(stack, 0, 1 << 18);
  peek(stack);
  free(stack);
  BLOCK(peek(block - bad));
}
CASE(thread_local) {
  per_thread[bad] = 1;
  BLOCK(sink = block[12 + bad] + per_thread[1]);
}
CASE(threads) {
  pthread_t other;
  pthread_create(&other, 0, churn, (void *)(intptr_t)bad);
  churn(0);
  pthread_join(other, 0);
}
CASE(pool) {
  ASAN_UNPOISON_MEMORY_REGION(early_pool, 13 - bad);
  poke(early_pool + 12);
  POOL_END(early_pool);
}
CASE(global_pool) {
  ASAN_UNPOISON_MEMORY_REGION(static_pool, 13 - bad);
  poke(static_pool + 12);
  POOL_END(static_pool);
}
CASE(copy) { BLOCK(memcpy(block, "0123456789abcdef", thirteen + bad); peek(block)); }
CASE(copy_long) {
  char local[200];
  char *block = calloc(1, 200 - bad);
  memcpy(local, block, 200);
  sink = local[0] + local[199] + local[thirteen];
  free(block);
}
CASE(overlap) { BLOCK(memcpy(block + 4, block, thirteen - 9 + bad); peek(block)); }
CASE(fill) {
  char local[13];
  memset(local, 0, thirteen + 300 * bad);
  peek(local);
}
CASE(compare) { BLOCK(sink = memcmp(block, "aaaaaaaaaaaaaaaa", thirteen + bad)); }
CASE(length) { STRING(sink = strlen(block)); }
CASE(search) { STRING(sink = !strchr(block, 'z')); }
CASE(string_compare) { STRING(sink = strcmp(block, "aaaaaaaaaaaaaaaa")); }
CASE(string_copy) {
  char local[12];
  BLOCK(strcpy(local, block + 1 - bad); peek(local));
}
CASE(number) {
  char *block = memset(text(0), '1', 12 + bad);
  sink = atol(block);
  free(block);
}
CASE(print) { STRING(printf("%d %s.\n", bad, block)); }
CASE(print_unusual) { STRING(printf("%f %lld %s.\n", 1.5, 2LL, block)); }
CASE(print_into) { BLOCK(sprintf(block, "%*d", 12 + bad, 1)); }
CASE(scan) { BLOCK(sscanf("7 0123456789abc", pick(bad, "%*d %12s", "%*d %s"), block)); }
CASE(read_stream) {
  FILE *zero = fopen("/dev/zero", "r");
  BLOCK(sink = fread(block, 1, 13 + bad, zero));
  fclose(zero);
}
CASE(read_file) {
  int zero = open("/dev/zero", O_RDONLY);
  BLOCK(sink = read(zero, block, 13 + bad));
  close(zero);
}
CASE(write_stream) { BLOCK(fwrite(block, 1, 13 + bad, stdout)); }
CASE(own_input) { peek((const char *)input + input_size - 1 + bad); }

#ifndef __OPTIMIZE__
CASE(unused_read) { BLOCK(char *at = block + 12 + bad; char unused = *at; (void)unused); }
CASE(unused_part) {
  struct record *block = calloc(1, 48 - bad);
  struct record copy = *block;
  sink = copy.fields[0];
  free(block);
}
CASE(unused_array) {
  char local[12];
  BLOCK(strcpy(local, block + 1 - bad));
}
CASE(plain_scope) {
  int outer = 0;
  int *at = &outer;
  {
    int inner = 1;
    if (bad)
      at = &inner;
  }
  sink = *at;
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  input = data, input_size = size;
  try_case(data, size);
  return 0;
}

#ifndef HARNESS
int main(void) {
  char line[64];
  size_t size = fread(line, 1, sizeof line, stdin);
  return LLVMFuzzerTestOneInput(memcpy(malloc(size), line, size), size);
}
#endif
