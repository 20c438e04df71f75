// Each letter of the input does one thing, in order.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile char seen;
static volatile size_t eight = 8;
static char *kept;

APART static void read_on(void) {
  volatile char *block = calloc(eight, 1);
  for (size_t i = 0; i < eight + 100; i++)
    seen = block[i]; // reads on
  free((char *)block);
}

APART static void show(const char *block) { seen = block[eight]; }

APART static void write_on(void) {
  char *block = malloc(eight), *next = malloc(eight);
  memset(block, 1, eight + 9); // writes on
  show(block);
  seen = *(volatile char *)memset(next, 0, eight);
  free(next);
  free(block);
}

APART static void use_freed(void) {
  volatile char *block = malloc(eight);
  free((char *)block);
  *block = 1; // uses freed
}

APART static void use_null(void) {
  *(char *volatile)kept = 1; // uses null
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (size_t i = 0; i < size; i++) {
    if (data[i] == 'r')
      read_on();
    if (data[i] == 'w')
      write_on();
    if (data[i] == 'f')
      use_freed();
    if (data[i] == 'n')
      use_null();
    if (data[i] == 'k')
      free(kept = malloc(eight));
    if (data[i] == 'u' && kept)
      seen = *kept; // uses kept
  }
  return 0;
}
