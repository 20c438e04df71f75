/* Windows on a sum and a difference of doubles, and a product of floats. */
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  double x, y;
  float w, h;
  if (read(0, &x, 8) != 8 || read(0, &y, 8) != 8 || read(0, &w, 4) != 4 || read(0, &h, 4) != 4) return 1;
  if (!(x + y > 1000.25 && x + y < 1000.26)) return 0;
  if (!(x - y > 17.5 && x - y < 17.51)) return 0;
  if (w > 10 && h > 10 && w * h == 5005.0f) abort();
  return 0;
}
