/* Rounding, a ratio, a narrowing and a conversion to an unsigned integer. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  float a, b;
  double c;
  int32_t d;
  if (read(0, &a, 4) != 4 || read(0, &b, 4) != 4 || read(0, &c, 8) != 8 || read(0, &d, 4) != 4) return 1;
  if (floorf(a * 0.37f) != -4211.0f) return 0;
  if (a / b != 0.8125f) return 0;
  if (!(c > 0 && c < 1e18) || (uint64_t)(c * 1.5) != 123456789012345u) return 0;
  if ((float)d * 0.5f + b == 100000.0f + b && d % 2 == 0) abort();
  return 0;
}
