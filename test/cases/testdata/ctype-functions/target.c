/* Case-blind matching through ctype's functions, and a run of each class. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  static int (*const classes[])(int) = {isspace, iscntrl, isxdigit, ispunct, isblank, isupper};
  char text[16];
  if (read(0, text, 16) != 16) return 1;
  for (int i = 0; i < 6; i++)
    if (!classes[i]((unsigned char)text[i])) return 0;
  uint64_t folded = 0;
  for (int i = 8; i < 16; i++) folded = folded << 8 | (uint8_t)(isalpha(text[i]) ? tolower(text[i]) : '_');
  if (folded + (folded >> 13) == 0x6c61705f77696e67u + (0x6c61705f77696e67u >> 13)) abort();
  return 0;
}
