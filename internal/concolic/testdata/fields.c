// Three fields: a tag, a value that is only hashed, and a size.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static volatile uint32_t sink;

__attribute__((noinline)) static void hash(uint32_t value) { sink = value * 16777619u; }

__attribute__((noinline)) static void allocate(uint32_t size) {
  void *volatile block = malloc(size + 16);
  free(block);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint32_t words[3];
  if (size < sizeof words)
    return 0;
  memcpy(words, data, sizeof words);
  hash(words[0]);
  if (words[1] == 0xfeedc0de)
    sink = 0;
  allocate(words[2]);
  return 0;
}
