/* Results of strspn, strpbrk, memmem, strcasestr and strrchr. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  char text[41] = {0};
  if (read(0, text, 40) != 40) return 1;
  if (strspn(text, "0123456789") != 6 || strpbrk(text, "[{") != text + 7) return 0;
  if (memmem(text, 40, "needle", 6) != text + 14 || !strcasestr(text + 20, "hay")) return 0;
  if (strrchr(text, '/') == text + 33) abort();
  return 0;
}
