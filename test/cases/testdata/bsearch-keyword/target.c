/* A keyword found by bsearch with strcmp behind its callback. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct keyword { const char *name; uint32_t factor; } keywords[] = {
    {"break", 3}, {"case", 5}, {"else", 7}, {"goto", 9}, {"return", 11}, {"while", 13}};

static int by_name(const void *name, const void *entry) {
  return strcmp(name, ((const struct keyword *)entry)->name);
}

int main(void) {
  char name[9] = {0};
  uint32_t value;
  if (read(0, name, 8) != 8 || read(0, &value, 4) != 4) return 1;
  const struct keyword *found = bsearch(name, keywords, 6, sizeof *keywords, by_name);
  if (found && found->factor == 11 && value + (value >> 4) == 0x660ea7adu) abort();
  return 0;
}
