/* A handler picked from a table by a computed index. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

static void ignore(uint32_t x) { (void)x; }
static void fire(uint32_t x) { if (MIX(x) == MIX(0x3141592fu)) abort(); }

int main(void) {
  static void (*handlers[64])(uint32_t);
  uint32_t word[2];
  for (int i = 0; i < 64; i++) handlers[i] = i == 45 ? fire : ignore;
  if (read(0, word, sizeof word) != sizeof word) return 1;
  handlers[(word[0] >> 9 ^ word[0]) % 64](word[1]);
  return 0;
}
