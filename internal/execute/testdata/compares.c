// A harness with comparisons of each kind, and a custom mutator.
#include <stdint.h>
#include <string.h>

static volatile int sink;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

// Keeps the seed's low byte in front of an ordinary mutation.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  data[0] = (uint8_t)seed;
  return 1 + LLVMFuzzerMutate(data + 1, size - 1, capacity - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct {
    uint64_t wide;
    uint32_t left, right;
    uint16_t code;
    char magic[14], name[8];
  } input;
  if (size < sizeof input)
    return 0;
  memcpy(&input, data, sizeof input);
  input.name[7] = 0;
  if (input.wide == 0xfedcba9876543210)
    sink = 1;
  if (input.left == input.right)
    sink = 2;
  switch (input.code) {
  case 0x1234:
    sink = 3;
    break;
  case 0xbeef:
    sink++;
    break;
  case 0x7777:
    sink--;
  }
  if (memcmp("thirteen long", input.magic, 13) == 0)
    sink = 4;
  if (strcmp(input.name, "greyhound") == 0)
    sink = 5;
  return 0;
}
