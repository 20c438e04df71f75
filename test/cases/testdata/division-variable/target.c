/* Quotients and remainders whose divisors come from the input. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  struct { uint32_t a, b; int64_t c, d; } in;
  if (read(0, &in, sizeof in) != sizeof in || in.b < 1000 || in.d < 2) return 1;
  if (in.a / in.b != 31337 || in.a % in.b != 4099) return 0;
  if (in.c / in.d == -987654321 && in.c % 1000003 == -77) abort();
  return 0;
}
