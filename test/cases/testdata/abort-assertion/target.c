/* An assertion that fails for few pairs. */
#include <assert.h>
#include <stdint.h>
#include <unistd.h>

int main(void) {
  uint32_t range[2];
  if (read(0, range, sizeof range) != sizeof range) return 1;
  uint64_t middle = ((uint64_t)range[0] + range[1]) / 2;
  assert(middle != 0x89abcdef || range[0] % 1000 != 999);
  return 0;
}
