// A program with enough in it that a campaign is still finding things after many
// restarts. The environment makes it misbehave.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SALT
#define SALT 0x9e3779b9u
#endif

static volatile uint32_t sink;
static uint32_t words[130];

// A room opens only to the word after those that opened the rooms before it. Its
// division cannot fail, and its second branch can never be taken.
#define ROOM(n)                                                                                    \
  if ((words[n] ^ words[n] >> 9) != (uint32_t)((uint64_t)SALT * (n + 1)))                          \
    return 0;                                                                                      \
  if (words[n] == n)                                                                               \
    puts("never");                                                                                 \
  sink = 1000 / words[n];
#define ROOMS(n) ROOM(n) ROOM(n + 1) ROOM(n + 2) ROOM(n + 3)
#define HALL(n) ROOMS(n) ROOMS(n + 4) ROOMS(n + 8) ROOMS(n + 12)

int main(int argc, char **argv) {
  if (getenv("MAZE_CRASHES"))
    abort();
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file || fread(words, 1, sizeof words, file) == 0)
    return 1;
  fclose(file);
  sink = 1000 / (words[128] ^ 1);
  HALL(0)
  sink = 1000 / (words[129] ^ 2);
  HALL(16)
  sink = 1000 / (words[129] ^ 3);
  HALL(32)
  sink = 1000 / (words[129] ^ 4);
  HALL(48)
  if (words[129] == 5)
    abort();
  return 0;
}
