/* Two variable-length integers, which must grow to five and three bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t varint(void) {
  uint64_t value = 0;
  for (int shift = 0, c; shift < 63 && (c = getchar()) != EOF; shift += 7) {
    value |= (uint64_t)(c & 127) << shift;
    if (!(c & 128)) break;
  }
  return value;
}

int main(void) {
  uint64_t first = varint(), second = varint();
  if (first == 0x7654321fe && second == 0x1abcde) abort();
  return 0;
}
