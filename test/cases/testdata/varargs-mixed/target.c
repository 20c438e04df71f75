/* Doubles, structures and integers past the registers, through a copied va_list. */
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

struct triple { uint64_t a, b, c; };

static int matches(va_list list) {
  for (int i = 0; i < 6; i++) (void)va_arg(list, int);
  double scale = va_arg(list, double);
  struct triple t = va_arg(list, struct triple);
  uint64_t last = va_arg(list, uint64_t);
  return scale * 2 == 4097.0 && MIX(t.c) == MIX(0x1122334455667788u) && MIX(last) == MIX(0xfedcba9876543210u);
}

__attribute__((noinline)) static int relay(int first, ...) {
  va_list list, copy;
  va_start(list, first);
  va_copy(copy, list);
  int result = matches(copy);
  va_end(copy);
  va_end(list);
  return result;
}

int main(void) {
  struct { double scale; uint64_t b, c, last; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  if (relay(0, 1, 2, 3, 4, 5, 6, in.scale, (struct triple){1, in.b, in.c}, in.last)) abort();
  return 0;
}
