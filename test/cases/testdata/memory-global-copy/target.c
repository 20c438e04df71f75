/* A copy into a global whose bound forgets the prefix. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char message[64];

int main(void) {
  uint8_t in[101];
  if (read(0, in, sizeof in) != sizeof in || in[0] > sizeof message) return 1;
  memcpy(message, "re: ", 4);
  memcpy(message + 4, in + 1, in[0]);
  return puts(message) < 0;
}
