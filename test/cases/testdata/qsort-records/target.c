/* Records sorted by key and then searched; the payloads follow their keys. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

struct record { uint16_t key; uint16_t spare; uint32_t payload; };

static int by_key(const void *a, const void *b) { return ((const struct record *)a)->key - ((const struct record *)b)->key; }

int main(void) {
  struct record all[6], wanted = {0x1234, 0, 0};
  if (read(0, all, sizeof all) != sizeof all) return 1;
  qsort(all, 6, sizeof *all, by_key);
  struct record *found = bsearch(&wanted, all, 6, sizeof *all, by_key);
  if (found == &all[4] && all[0].key == 77 && MIX(found->payload) == MIX(0x50f7ed00u)) abort();
  return 0;
}
