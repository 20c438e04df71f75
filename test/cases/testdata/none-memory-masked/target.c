/* An index and a copy length that masks keep just inside a heap block. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  struct { uint32_t index, length; char payload[32]; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  char *volatile block = calloc(1, 32);
  if (!block) return 1;
  block[in.index & 31] = 1;
  memcpy(block + (in.index & 16), in.payload, in.length & 16);
  fwrite(block, 1, 32, stdout);
  free(block);
  return 0;
}
