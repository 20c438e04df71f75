/* Long doubles from an integer that no double holds, from text, and through libm. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long double rate = 1.1L;

int main(void) {
  struct { uint64_t count; int32_t side; char price[10], weight[10]; } in;
  long double weight;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  in.price[9] = in.weight[9] = 0;
  if (in.count * rate != 0x5123456789abcdefull * 1.1L) return 2;
  if (floorl(sqrtl(fabsl(in.side * rate))) != 40000) return 3;
  if (strtold(in.price, NULL) * 4 != 31415.5L) return 4;
  if (sscanf(in.weight, "%Lf", &weight) == 1 && llroundl(weight * rate) == 77077) abort();
  return 0;
}
