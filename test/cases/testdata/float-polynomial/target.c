/* A polynomial in a double, and a reciprocal of a float. */
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  double x;
  float r;
  if (read(0, &x, 8) != 8 || read(0, &r, 4) != 4) return 1;
  double y = (0.5 * x + 3.0) * x - 7.0;
  if (!(y > 4242.42 && y < 4242.4201)) return 0;
  float inverse = 1.0f / (r + 2.0f);
  if (inverse > 0.012345f && inverse < 0.012346f) abort();
  return 0;
}
