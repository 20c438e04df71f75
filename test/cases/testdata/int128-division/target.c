/* Signed 128-bit products, shifts and division. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  int64_t a, b;
  unsigned __int128 wide;
  if (read(0, &a, 8) != 8 || read(0, &b, 8) != 8 || read(0, &wide, 16) != 16) return 1;
  __int128 sum = (__int128)a * 1000003 + b;
  if (sum != -((__int128)0x1234 << 64) + 0x77665544) return 0;
  if (wide / 1000000007 == ((unsigned __int128)0x5eed << 70) + 99 && (uint32_t)(wide % 1000000007) == 4242) abort();
  return 0;
}
