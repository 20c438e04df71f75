/* An input gathered in small reads, which must grow to thousands of bytes. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  static unsigned char data[8192];
  size_t size = 0;
  ssize_t got;
  uint32_t field;
  while (size + 64 <= sizeof data && (got = read(0, data + size, 64)) > 0) size += got;
  if (size < 3000) return 0;
  memcpy(&field, data + 2900, 4);
  if (MIX(field) == MIX(0x7e57ab1eu)) abort();
  return 0;
}
