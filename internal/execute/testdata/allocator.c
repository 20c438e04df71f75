// A program with its own allocator, which the C library uses too.
#include <stdio.h>

#include "misuse.h"

static _Alignas(16) char arena[1 << 22];
static size_t used;

void *malloc(size_t size) {
  size_t *header = (size_t *)(arena + used);
  used += 16 + (size + 15) / 16 * 16;
  *header = size;
  return header + 2;
}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) {
  size_t kept = old ? ((size_t *)old)[-2] : 0;
  return memcpy(malloc(size), old, kept < size ? kept : size);
}
void free(void *block) {}

int main(void) {
  char local[13];
  poke(local + 12 + (getchar() == '1'));
  char *copy = strdup("text");
  return copy < arena || copy > arena + used;
}
