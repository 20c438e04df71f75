/* A request line cut by strtok_r, and a header found by strstr. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char text[256] = {0}, *rest;
  if (fread(text, 1, sizeof text - 1, stdin) == 0) return 1;
  char *method = strtok_r(text, " ", &rest), *path = strtok_r(NULL, " ", &rest);
  char *version = strtok_r(NULL, "\r\n", &rest);
  if (!version || strcmp(method, "OPTIONS") || strcmp(path, "/admin/console") || strcmp(version, "HTTP/1.1")) return 0;
  const char *length = strstr(rest, "Length: ");
  if (length && atoi(length + 8) == 65537) abort();
  return 0;
}
