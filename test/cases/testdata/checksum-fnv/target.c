/* A multiplicative hash that must equal a stored one, and a payload condition. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  unsigned char frame[16];
  uint32_t hash = 2166136261u, stored, field;
  if (read(0, frame, 16) != 16) return 1;
  for (int i = 0; i < 12; i++) hash = (hash ^ frame[i]) * 16777619u;
  memcpy(&stored, frame + 12, 4);
  memcpy(&field, frame + 3, 4);
  if (hash == stored && field + (field >> 11) == 0x3c5a7e91u + (0x3c5a7e91u >> 11)) abort();
  return 0;
}
