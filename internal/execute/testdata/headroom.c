// The input is a letter that chooses an access, and a number that moves it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile char global[1003];
static char *volatile block;

__attribute__((noinline)) static void descend(int depth) {
  volatile char frame[64];
  frame[depth % 64] = 1;
  block[depth % 2] = frame[depth % 64];
  if (depth)
    descend(depth - 1);
  frame[0] = 0;
}

__attribute__((noinline)) static void put(volatile char *to) { *to = 1; }

// The second variable lies over the whole of the first.
__attribute__((noinline)) static uintptr_t in_small(void) {
  volatile char small[600];
  put(small + 300);
  return (uintptr_t)(small + 599);
}

__attribute__((noinline)) static uintptr_t further_down(void) {
  volatile char gap[512];
  uintptr_t place = in_small();
  gap[place % sizeof gap] = 0;
  return place;
}

__attribute__((noinline)) static void in_large(uintptr_t place) {
  volatile char large[4000];
  uintptr_t offset = place - (uintptr_t)large;
  if (offset >= sizeof large)
    abort();
  put(large + offset);
}

static void use(const char *text) {
  int number = atoi(text + 1);
  volatile char local[1005];
  block = malloc(1001);
  if (text[0] == 'h')
    block[number] = 1;
  if (text[0] == 'g')
    global[number] = 1;
  if (text[0] == 'l')
    local[number] = 1;
  if (text[0] == 'm')
    memset(block + 1, 0, (size_t)number);
  if (text[0] == 'o')
    in_large(further_down());
  if (text[0] == 'd')
    descend(number);
  for (int i = 0; text[0] == 'c' && i < number; i++)
    block[i % 7] = 1;
  free(block);
}

#ifdef HARNESS
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char text[16] = {0};
  memcpy(text, data, size < 15 ? size : 15);
  use(text);
  return 0;
}
#else
int main(void) {
  char text[16] = {0};
  if (fread(text, 1, 15, stdin))
    use(text);
}
#endif
