/* Rounding, absolute value and square root from libm. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  double value[2];
  if (read(0, value, sizeof value) != sizeof value) return 1;
  if (floor(value[0]) != -4322 || lround(fabs(value[0])) != 4322) return 0;
  if (sqrt(value[1]) == 1234) abort();
  return 0;
}
