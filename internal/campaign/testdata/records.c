/* Bugs that lie behind a test of the whole input: groups and records, each with a tag and
 * a length, must fill what holds them exactly, and the last must be the trailer. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct record {
  const uint8_t *body;
  size_t length;
};

static struct record records[3];
static volatile uint8_t sink;

static __attribute__((noinline)) int parse(const uint8_t *p, const uint8_t *end, int depth) {
  while (end - p >= 3) {
    size_t tag = p[0], length = p[1] | p[2] << 8;
    p += 3;
    if (length > (size_t)(end - p))
      return 0;
    if (tag == 'G' && depth < 2) {
      if (!parse(p, p + length, depth + 1))
        return 0;
    } else if (tag >= 'a' && tag <= 'c' && depth == 2) {
      records[tag - 'a'] = (struct record){p, length};
    } else {
      return depth == 0 && length == 8 && p + 8 == end && memcmp(p, "trailer!", 8) == 0;
    }
    p += length;
  }
  return depth > 0 && p == end;
}

static __attribute__((noinline)) void long_copy(struct record name) {
  uint8_t *buffer = malloc(200);
  memcpy(buffer, name.body, name.length);
  sink = ((volatile uint8_t *)buffer)[0];
  free(buffer);
}

/* The allocation follows one record, and the loop another. */
static __attribute__((noinline)) void small_table(struct record table, struct record count) {
  volatile uint8_t *slots = malloc(table.length);
  for (unsigned i = 0; i < (count.length ? 3u : 0u); i++)
    slots[i] = 1;
  free((void *)slots);
}

/* No goal points at the end of this buffer, which is further than a loop is driven. */
static __attribute__((noinline)) void long_loop(struct record text) {
  volatile uint8_t *buffer = malloc(3000);
  for (volatile size_t i = 0; i < text.length; i++)
    buffer[i] = 1;
  free((void *)buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  memset(records, 0, sizeof records);
  if (!parse(data, data + size, 0) || !records[0].body || !records[1].body || !records[2].body)
    return 0;
  long_copy(records[0]);
  small_table(records[1], records[2]);
  long_loop(records[2]);
  return 0;
}
