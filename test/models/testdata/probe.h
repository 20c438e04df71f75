/* The first byte of standard input picks a probe, and the rest is its text. With an
 * argument, the program lists its probes, each with an example of its text. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIZE = 24 };
static char text[SIZE + 1];

struct probe {
  const char *name, *example;
  uint64_t (*run)(void);
  int reads; /* it reads standard input itself, and the input's length may vary */
};
static struct probe probes[200];
static int probe_count;

#define DEFINE(name, example, reads)                                                               \
  static uint64_t probe_##name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) {                                      \
    struct probe probe = {#name, example, probe_##name, reads};                                    \
    probes[probe_count++] = probe;                                                                 \
  }                                                                                                \
  static uint64_t probe_##name(void)
#define TEXT(name, example) DEFINE(name, example, 0)
#define READ(name, example) DEFINE(name, example, 1)

static inline uint64_t join(uint64_t a, uint64_t b) { return a * 1000003 + b; }

static inline uint64_t sum(const void *bytes, size_t size) {
  uint64_t total = 0;
  for (size_t i = 0; i < size; i++)
    total = join(total, ((const unsigned char *)bytes)[i]);
  return total;
}

/* Arithmetic, since a branch would hide a wrong expression behind a condition. */
static inline uint64_t sign(int order) { return (order > 0) - (order < 0); }
static inline uint64_t offset(const void *found, const void *base) {
  return ((uintptr_t)found - (uintptr_t)base + 1) * (found != NULL);
}

int main(int argc, char **argv) {
  for (int i = 0; argc > 1 && i < probe_count; i++)
    printf("%s %d %s%c", probes[i].name, probes[i].reads, probes[i].example, 0);
  unsigned char chosen;
  if (argc > 1 || read(0, &chosen, 1) != 1)
    return 0;
  int index = 0;
  while (index != chosen)
    index++;
  if (!probes[index].reads && read(0, text, SIZE) != SIZE)
    return 1;
  uint64_t whole = probes[index].run();
  size_t result = sizeof result == sizeof whole ? whole : whole ^ whole >> 32;
  /* The alignment is invalid, so this only shows the size to the tracer. The
   * symbolic `chosen` makes an event even of a concrete result. */
  int (*volatile show)(void **, size_t, size_t) = posix_memalign;
  void *unused;
  show(&unused, 3, result ^ chosen);
  printf("%llu", (unsigned long long)(result ^ chosen));
  return 0;
}
