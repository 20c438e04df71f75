/* Conversions between integers, floats and doubles, a square and a root. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  struct { int32_t count; float scale; double side; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  if (in.count / 8.0 + 0.25 != 154320.875) return 0;
  if (!(in.scale > 0 && in.scale < 1e6f) || (int)(in.scale * 100.0f) != 271828) return 0;
  double diagonal = sqrt(in.side * in.side + 9.0);
  if (fabs(diagonal - 1234.5) < 1e-6) abort();
  return 0;
}
