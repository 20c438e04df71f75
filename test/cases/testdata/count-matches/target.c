/* A counter that depends on the input only through branches. */
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  unsigned char text[32];
  volatile int count = 0;
  if (read(0, text, sizeof text) != sizeof text) return 1;
  for (int i = 0; i < 32; i++)
    if (text[i] == (unsigned char)(i * 37 + 200)) count++;
  if (count == 27) abort();
  return 0;
}
