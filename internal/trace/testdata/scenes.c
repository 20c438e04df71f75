/* The first argument picks a scene. Tests find a line by the comment at its end. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE static __attribute__((noinline)) void

static uint8_t in[1 << 16];
static size_t size;
static volatile int sink;
static char global[40];

static char *opaque(char *pointer) {
  char *volatile copy = pointer;
  return copy;
}

static uint32_t word(int at) {
  uint32_t value;
  memcpy(&value, in + at, sizeof value);
  return value;
}

SCENE bounds(void) {
  char local[30], *heap = malloc(20), *large = malloc(100000);
  opaque(heap)[in[0]] = 1;           /* heap */
  opaque(local)[in[0]] = 1;          /* stack */
  opaque(global)[in[0]] = 1;         /* global */
  opaque(large)[in[0] * 500] = 1;    /* large */
  sink = opaque(global)[in[0]];      /* look-up */
  memcpy(opaque(heap), in, in[0]);   /* copy */
  memset(opaque(local), 0, in[0]);   /* fill */
  opaque(global)[in[0] & 31] = 1;    /* masked */
  heap = realloc(heap, 60);
  opaque(heap)[in[0]] = 1;           /* grown */

  char *shrinking = malloc(255 - in[0]), variable[255 - in[0]];
  opaque(shrinking)[9] = 1;           /* field */
  memset(opaque(shrinking), 0, 32);   /* header */
  sink = opaque(calloc(255 - in[0], 1))[4]; /* zeroed */
  opaque(variable)[19] = 1;           /* variable */
}

SCENE consequences(void) {
  free(opaque(malloc(word(0) * 12)));                    /* size */
  memcpy(opaque(global), in, word(0) + word(4));         /* length */
  uint32_t index = word(0) * 3;                          /* index */
  *(volatile uint32_t *)&sink = index;
  opaque(global)[*(volatile uint32_t *)&sink] = 1;
  static const char buckets[8] = "abcdefg";
  sink = buckets[(word(4) * 2654435761u) >> 29];         /* hash */
  sink = word(0) - word(8);                              /* nowhere */
}

SCENE losses(void) {
  int value = in[0];
  __asm__ volatile("incl %0" : "+r"(value));             /* assembly */
  sink = getpgid(in[1]);                       /* foreign */
  sink = (int)((__float128)in[2] / 3);                   /* quadruple */
  opaque(global)[in[3]] = 1;                             /* address */
  memset(opaque(global), 0, in[4]);                      /* count */
  __asm__ volatile("incb 5(%0)" : : "r"((uintptr_t)in) : "memory");
  if (in[5] == 77)                                       /* stale */
    puts("changed");
}

static __attribute__((noinline)) void expect(uint8_t byte) {
  if (byte == 'x') /* shared */
    puts("x");
}

SCENE contexts(void) {
  for (volatile int i = 0; i < 3; i++)
    expect(in[i]); /* first caller */
  expect(in[3]);   /* second caller */
  sink = getchar(); /* the model of this has branches of its own */
  if (size > 100)  /* long */
    puts("long");
}

SCENE hot(void) {
  uint32_t hash = 0;
  for (size_t i = 0; i < size; i++) {
    hash = (hash << 5 | hash >> 27) ^ in[i];
    if (in[i] == 'x') /* each */
      puts("x");
  }
  sink = hash;
  if (word(0) == 0x12345678) /* after */
    puts("magic");
}

static void *churn(void *start) {
  for (size_t i = (size_t)start; i < size; i += 4)
    if ((in[i] ^ 0x55) * 3 % 251 == 7) /* racing */
      sink = 1;
  return NULL;
}

SCENE threads(void) {
  pthread_t threads[4];
  for (size_t i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, churn, (void *)i);
  for (size_t i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
}

SCENE processes(void) {
  for (size_t i = 0; i < 3; i++)
    if (fork() == 0) {
      churn((void *)i);
      _exit(0);
    }
  churn((void *)3);
  while (wait(NULL) > 0)
    ;
}

SCENE ending(void) {
  if (in[0] == 'c') /* before the end */
    *(volatile char *)opaque(NULL) = 0;
  for (;;)
    pause();
}

/* A wild write: in[1] picks the header, the events or the nodes. */
SCENE overwrite(void) {
  contexts();
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (in[0] && fgets(line, sizeof line, maps))
    if (strstr(line, "lurcher-trace")) {
      static const size_t places[] = {0, 64, 129 << 20};
      memset((char *)strtoull(line, NULL, 16) + places[in[1]], in[0], 4096);
    }
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*play)(void);
  } scenes[] = {{"bounds", bounds},       {"consequences", consequences}, {"losses", losses},
                {"contexts", contexts},   {"hot", hot},                   {"threads", threads},
                {"processes", processes}, {"ending", ending},             {"overwrite", overwrite}};
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) {
      size = read(0, in, sizeof in);
      scenes[i].play();
    }
  return 0;
}
