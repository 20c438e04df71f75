/* A mapped file with an offset and a count that lead to a section. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(int argc, char **argv) {
  struct stat file;
  int fd = argc > 1 ? open(argv[1], O_RDONLY) : -1;
  if (fd < 0 || fstat(fd, &file) || file.st_size < 8) return 1;
  const unsigned char *map = mmap(NULL, file.st_size, PROT_READ, MAP_SHARED, fd, 0);
  if (map == MAP_FAILED) return 1;
  uint32_t offset, count, entry;
  memcpy(&offset, map, 4);
  memcpy(&count, map + 4, 4);
  if (count < 30 || offset + (uint64_t)count * 4 > (uint64_t)file.st_size) return 0;
  memcpy(&entry, map + offset + 4 * 29, 4);
  if (MIX(entry) == MIX(0x5ec71045u)) abort();
  return 0;
}
