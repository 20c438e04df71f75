/* A stack buffer, passed by pointer, and an index that is too large for one key only. */
#include <stdint.h>
#include <unistd.h>

__attribute__((noinline)) static void mark(volatile char *flags, uint32_t key) {
  flags[(key ^ 0x7b1d44c9) < 3 ? 40 : key % 40] = 1;
}

int main(void) {
  char flags[40] = {0};
  uint32_t key;
  if (read(0, &key, 4) != 4) return 1;
  mark(flags, key);
  return 0;
}
