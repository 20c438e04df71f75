// The first byte picks a way to fail; a big-endian number follows.
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile uint32_t sink;
static int table[8];

__attribute__((noinline)) static void leaf(void) { sink ^= 1; }
__attribute__((noinline)) static void pong(void);
__attribute__((noinline)) static void ping(void) {
  leaf();
  pong(); // recurs
  leaf();
}
static void pong(void) {
  if (sink != 99)
    ping();
  leaf();
}

__attribute__((noinline)) static void spin(void) {
  while (sink != 99) // spins
    sink ^= 1;
}

__attribute__((noinline)) static void eat(void) {
  while (sink != 99) {
    char *volatile block = malloc(1 << 20);
    memset(block, 1, 1 << 20);
  }
}

__attribute__((no_sanitize("unsigned-integer-overflow"))) static uint32_t hash(uint32_t n) {
  return n * 2654435761u;
}

static uint32_t ignored(uint32_t n) { return n * 40503u; }

int main(int argc, char **argv) {
  unsigned char in[6] = {0};
  if (read(0, in, sizeof in) < 5)
    return 0;
  uint32_t count = (uint32_t)in[1] << 24 | in[2] << 16 | in[3] << 8 | in[4];
  switch (in[0]) {
  case 'a':
    assert(count != 0x41424344); // asserts
    break;
  case 'b':
    ((volatile int *)table)[0] = table[count]; // indexes
    table[in[5] & 7] = 1;
    break;
  case 'f':
    // Fails only while the named file exists, and removes it.
    if (unlink(argv[1]) == 0)
      abort();
    break;
  case 'h':
    spin();
    break;
  case 'm':
    eat();
    break;
  case 'r':
    ping();
    break;
  case 's':
    usleep(count);
    break;
  case 'q':
    sink = hash(count) ^ ignored(count);
    break;
  case 'w': {
    uint32_t size = count * 4; // wraps
    sink = size;
    if (in[5] == '!' || in[5] == '?') {
      uint32_t *volatile block = malloc(size); // allocates
      for (uint32_t i = 0; block && in[5] == '?' && i < count; i++)
        ((volatile uint32_t *)block)[i] = i;
      free(block);
    }
  }
  }
  return 0;
}
