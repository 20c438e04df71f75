/* A dot product, a maximum and a count, in loops that get vectorised. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  struct { int16_t a[32]; uint8_t b[64], c[64]; } in;
  if (read(0, &in, sizeof in) != sizeof in) return 1;
  int64_t dot = 0;
  unsigned most = 0, count = 0;
  for (int i = 0; i < 32; i++) dot += in.a[i] * (i * 37 + 5);
  for (int i = 0; i < 64; i++) most = in.b[i] > most ? in.b[i] : most;
  for (int i = 0; i < 64; i++) count += in.c[i] == 0xd3;
  if (dot == -12345678 && most == 17 && count == 50) abort();
  return 0;
}
