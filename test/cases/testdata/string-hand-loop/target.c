/* A comparison loop of the program's own, over 32 decoded bytes. */
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static int same(const char *a, const char *b, int size) {
  for (int i = 0; i < size; i++)
    if ((a[i] ^ 0x11) != b[i]) return 0;
  return 1;
}

int main(void) {
  char text[40];
  if (read(0, text, sizeof text) != sizeof text) return 1;
  if (same(text, "HEAD", 4) && same(text + 4, "the quick brown fox jumps over a", 32)) abort();
  return 0;
}
