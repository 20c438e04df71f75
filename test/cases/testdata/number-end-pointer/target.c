/* Fields parsed in turn with strtoul, strtoll in base 0 and strtod, through their end pointers. */
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  char text[31] = {0}, *end;
  if (read(0, text, 30) != 30) return 1;
  if (strtoul(text, &end, 10) != 9081726 || *end != ',') return 0;
  if (strtoll(end + 1, &end, 0) != 0x7e57c0de || *end != ',') return 0;
  if (strtod(end + 1, &end) == 83.125 && *end == ';') abort();
  return 0;
}
