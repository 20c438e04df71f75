/* readv, then a seek to an offset that the input gives, on a duplicated descriptor. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(int argc, char **argv) {
  int fd = argc > 1 ? openat(AT_FDCWD, argv[1], O_RDONLY) : -1;
  uint32_t magic, tail;
  uint8_t offset;
  struct iovec parts[] = {{&magic, 4}, {&offset, 1}};
  if (fd < 0 || dup2(fd, 9) != 9 || close(fd) || readv(9, parts, 2) != 5) return 1;
  if (MIX(magic) != MIX(0x46494c45u) || offset < 40) return 0;
  FILE *in = fdopen(fcntl(9, F_DUPFD, 20), "rb");
  if (!in || fseeko(in, offset, SEEK_SET) || fread_unlocked(&tail, 4, 1, in) != 1) return 1;
  if (MIX(tail) == MIX(0x7a11e4d5u)) abort();
  return 0;
}
