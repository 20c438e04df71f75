/* A copy length that exceeds a stack buffer by one byte for only a few inputs. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  struct { uint32_t stored; char payload[64]; } in;
  char name[47] = {0};
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  memcpy(name, in.payload, (in.stored ^ 0x7b20d5c3) / 89478485);
  fwrite(name, 1, sizeof name, stdout);
  return 0;
}
