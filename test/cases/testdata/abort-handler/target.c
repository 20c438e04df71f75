/* An error handler that ends in abort, behind a pointer. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void die(const char *why) {
  fputs(why, stderr);
  abort();
}

static void (*volatile on_error)(const char *) = die;

int main(void) {
  int64_t stamp;
  if (read(0, &stamp, 8) != 8) return 1;
  if (stamp / 86400 == -719162 && stamp % 3600 == -1234) on_error("before the calendar\n");
  return 0;
}
