/* The fourth record of getdelim must have an exact length. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  char *record = NULL;
  size_t room = 0;
  ssize_t size;
  for (int count = 1; (size = getdelim(&record, &room, ';', stdin)) > 0; count++) {
    uint32_t field;
    if (count != 4 || size != 23) continue;
    memcpy(&field, record + 15, 4);
    if (MIX(field) == MIX(0x4d61726bu)) abort();
  }
  free(record);
  return 0;
}
