/* A loop whose count and whose buffer's size come from different fields. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint8_t in[2];
  if (read(0, in, 2) != 2 || in[1] < 8 || in[0] > in[1]) return 1;
  volatile char *row = malloc(in[1]);
  for (int i = 0; i <= in[0]; i++) row[i] = 0;
  free((void *)row);
  return 0;
}
