// Takes 0.7 s as the sanitize program, and no time as the fuzz program. The first byte picks how it ends.
#include <string.h>
#include <unistd.h>

int main(void) {
  char way = 0, path[4096] = {0};
  if (read(0, &way, 1) != 1 || readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    return 0;
  int sanitized = strcmp(strrchr(path, '/'), "/sanitize") == 0;
  if (sanitized)
    usleep(700000);
  if (way == 'b')
    *(volatile int *)8 = 1; // in both programs
  if (way == 'f' && !sanitized)
    *(volatile int *)16 = 1;
  return 0;
}
