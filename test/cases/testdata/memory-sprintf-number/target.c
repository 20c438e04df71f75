/* A buffer with no room for a sign. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  int32_t value;
  char text[14];
  if (read(0, &value, 4) != 4) return 1;
  sprintf(text, "id=%d", value);
  return puts(text) < 0;
}
