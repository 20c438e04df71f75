/* A block that one command frees and a later one uses. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t command[2];
  if (read(0, command, sizeof command) != sizeof command) return 1;
  volatile char *block = malloc(32);
  int freed = MIX(command[0]) == MIX(0xf4eef4eeu);
  if (freed) free((void *)block);
  if (MIX(command[1]) == MIX(0x05ed05edu)) block[3] = 1;
  if (!freed) free((void *)block);
  return 0;
}
