// The main function of a user's own program linked with -fsanitize=fuzzer. It
// runs the harness once on each file named, or on standard input.
#include <dirent.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

// Custom mutators refer to this, but nothing here calls them.
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit) {
  (void)data;
  return size < limit ? size : limit;
}

static void fail(const char *name) {
  fprintf(stderr, "cannot read %s: %s\n", name, strerror(errno));
  exit(2);
}

static void run_stream(FILE *stream, const char *name) {
  uint8_t *buffer = NULL;
  size_t size = 0;
  for (size_t room = 1 << 16; !feof(stream); room *= 2) {
    buffer = realloc(buffer, room);
    if (!buffer)
      fail(name);
    size += fread(buffer + size, 1, room - size, stream);
    if (ferror(stream))
      fail(name);
  }
  // An exact copy lets a sanitizer see a read past the end.
  uint8_t *data = malloc(size);
  if (!data)
    fail(name);
  memcpy(data, buffer, size);
  free(buffer);
  LLVMFuzzerTestOneInput(data, size);
  free(data);
}

static void run_path(const char *path) {
  DIR *folder = opendir(path);
  if (!folder) {
    FILE *file = fopen(path, "rb");
    if (!file)
      fail(path);
    run_stream(file, path);
    fclose(file);
    return;
  }
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] == '.')
      continue;
    char *child = malloc(strlen(path) + strlen(entry->d_name) + 2);
    if (!child)
      fail(path);
    sprintf(child, "%s/%s", path, entry->d_name);
    run_path(child);
    free(child);
  }
  closedir(folder);
}

__attribute__((weak)) int main(int argc, char **argv) {
  if (LLVMFuzzerInitialize)
    LLVMFuzzerInitialize(&argc, &argv);
  int paths = 0;
  for (int i = 1; i < argc; i++) {
    // libFuzzer's options, such as -runs=0, mean nothing here.
    if (argv[i][0] != '-') {
      run_path(argv[i]);
      paths++;
    }
  }
  if (!paths)
    run_stream(stdin, "standard input");
  return 0;
}
