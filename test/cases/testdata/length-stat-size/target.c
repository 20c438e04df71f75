/* A file whose size, from stat and from lseek, must be one exact value. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct stat info;
  uint32_t head, tail;
  struct iovec parts[2] = {{&head, 4}, {&tail, 4}};
  if (argc < 2 || stat(argv[1], &info) != 0 || info.st_size % 37 != 0) return 1;
  int fd = open(argv[1], O_RDONLY);
  if (fd < 0 || lseek(fd, 0, SEEK_END) != 333) return 1;
  if (lseek(fd, -16, SEEK_END) < 0 || readv(fd, parts, 2) != 8) return 1;
  if (tail + (tail >> 7) == 0x2c052693u) abort();
  return 0;
}
