// The main function of a harness in the flavours that have no fuzzer: it runs the file
// named as its argument, or standard input. It is compiled without instrumentation.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : stdin;
  struct stat status;
  if (!file || fstat(fileno(file), &status) != 0) {
    perror("input");
    return 2;
  }
  // The buffer has the input's exact size, so that ASan sees a read past its end.
  size_t size = (size_t)status.st_size;
  uint8_t *data = malloc(size);
  if (!data || fread(data, 1, size, file) != size) {
    perror("input");
    return 2;
  }
  LLVMFuzzerTestOneInput(data, size);
  free(data);
  return 0;
}
