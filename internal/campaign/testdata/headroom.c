// Bugs that take no new edge on the way to them, and need far longer inputs than the seeds.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile int sink;

// Needs 3,000 items, and each item must be whole.
__attribute__((noinline)) static void many_items(const char *text) {
  int *values = malloc(3000 * sizeof *values), count = 0;
  for (; text[0] == '<' && text[1] && text[2] == '>'; text += 3)
    values[count++] = text[1];
  sink = count ? values[count / 2] : 0;
  free(values);
}

// The limit forgets the prefix and the end, so only three lengths overflow.
__attribute__((noinline)) static void long_name(const char *text) {
  static char path[9001];
  size_t length = strcspn(text, "\n");
  if (length > sizeof path)
    return;
  strcpy(path, "./");
  strncat(path, text, length);
  sink = path[length / 2];
}

__attribute__((noinline)) static int deep_nesting(const char **text) {
  volatile char frame[200];
  frame[0] = *(*text)++;
  return frame[0] == '(' ? deep_nesting(text) + frame[0] : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  const char *rest = text + (text[0] != 0);
  if (text[0] == 'i')
    many_items(rest);
  else if (text[0] == 'n')
    long_name(rest);
  else if (text[0] == 'd')
    sink = deep_nesting(&rest);
  free(text);
  return 0;
}
