/* Structures returned in mixed registers and in memory, and a musttail call. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

struct mixed { float x, y; uint32_t tag; };
struct large { uint16_t half[20]; };

__attribute__((noinline)) struct mixed swap(struct mixed m) { return (struct mixed){m.y, m.x, ~m.tag}; }
__attribute__((noinline)) struct large spread(const uint16_t *from) {
  struct large l = {0};
  for (int i = 0; i < 6; i++) l.half[3 * i + 1] = from[i] ^ i;
  return l;
}
__attribute__((noinline)) uint32_t pick(uint32_t a, uint32_t b) { return a ^ b >> 3; }
__attribute__((noinline)) uint32_t forward(uint32_t a, uint32_t b) { __attribute__((musttail)) return pick(b, a); }

int main(void) {
  struct { struct mixed m; uint16_t half[6]; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  struct mixed m = swap(in.m);
  struct large l = spread(in.half);
  if (m.x == 12.75f && l.half[16] == 0x7331 && forward(m.tag, l.half[4]) == 0x0c0ffee0) abort();
  return 0;
}
