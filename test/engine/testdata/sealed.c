// A harness whose inputs end in a checksum, which only its own mutator mends.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { BODY = 4, SEAL = 16 };

// Every byte of the seal depends on the whole body.
static uint8_t seal(const uint8_t *body, unsigned place) {
  unsigned sum = place;
  for (int i = 0; i < BODY; i++)
    sum = (sum * (31 + place) + body[i]) % 251;
  return (uint8_t)sum;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  LLVMFuzzerMutate(data, BODY, BODY);
  for (unsigned i = 0; i < SEAL; i++)
    data[BODY + i] = seal(data, i);
  return BODY + SEAL;
}

void behind_the_seal(const uint8_t *body) {
  if (body[0] == 'o' && body[1] > 0xf0)
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t wrong = size != BODY + SEAL;
  for (unsigned i = 0; size == BODY + SEAL && i < SEAL; i++)
    wrong |= data[BODY + i] ^ seal(data, i);
  if (!wrong)
    behind_the_seal(data);
  return 0;
}
