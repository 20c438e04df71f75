/* A two-dimensional transition table that accepts one word. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  static uint8_t next[8][128];
  uint8_t text[12], state = 0;
  for (int i = 0; i < 7; i++) next[i][(int)"k3Y#z!q"[i]] = i + 1;
  if (read(0, text, sizeof text) != sizeof text) return 1;
  for (int i = 0; i < 7; i++) state = next[state][text[i] & 127];
  if (state == 7) abort();
  return 0;
}
