/* 128-bit sums with shifted copies, a product of two halves, and a signed window. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef unsigned __int128 u128;
#define WIDE(high, low) ((u128)(high) << 64 | (low))

int main(void) {
  struct { u128 a; __int128 b; uint64_t x, y; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  const u128 key = WIDE(0x1b2c3d4e5f607182u, 0x93a4b5c6d7e8f901u);
  if (in.a + (in.a >> 9) != key + (key >> 9)) return 0;
  if (in.b >> 1 >= -(__int128)key || in.b >> 1 < -(__int128)key - 5) return 0;
  if ((u128)in.x * 1000000007 + in.y == WIDE(0x1234567, 0x89abcdef01234567u)) abort();
  return 0;
}
