// main for the derived programs of a LLVMFuzzerTestOneInput harness.
#define _GNU_SOURCE
#include "server/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak __lurcher_trace_buffer

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

// afl-fuzz looks for this in the file.
__attribute__((used, retain)) static const char persistent_signature[] = "##SIG_AFL_PERSISTENT##";

// The copy has the input's exact size, so that ASan sees a read past its end.
static void test_copy(const uint8_t *data, size_t size) {
  uint8_t *block = malloc(size ? size : 1);
  if (!block)
    abort();
  uint8_t *copy = size ? memcpy(block, data, size) : block + 1;
  if (__lurcher_trace_buffer)
    __lurcher_trace_buffer(copy, size);
  if (__lurcher_role.test)
    __lurcher_role.test(LLVMFuzzerTestOneInput, copy, data, size);
  else
    LLVMFuzzerTestOneInput(copy, size);
  free(block);
}

static bool test_stream(FILE *stream) {
  uint8_t *data = NULL;
  size_t size = 0;
  for (size_t capacity = 1 << 16; !feof(stream) && !ferror(stream); capacity *= 2) {
    data = realloc(data, capacity);
    if (!data)
      abort();
    size += fread(data + size, 1, capacity - size, stream);
  }
  bool complete = !ferror(stream);
  if (complete)
    test_copy(data, size);
  free(data);
  return complete;
}

// Arguments that start with a dash are libFuzzer's options.
static int test_files(int count, char **names) {
  bool any = false;
  for (int i = 0; i < count; i++) {
    if (names[i][0] == '-')
      continue;
    any = true;
    FILE *file = fopen(names[i], "rb");
    if (!file || !test_stream(file)) {
      perror(names[i]);
      return 2;
    }
    fclose(file);
  }
  return any || test_stream(stdin) ? 0 : 2;
}

// lurcher debug says how many of the last arguments are files, since LLVMFuzzerInitialize
// may take others, and may reorder them. Returns 0 if it does not say.
static int copy_named_files(int argc, char **argv, char ***files) {
  const char *text = getenv("LURCHER_FILES");
  int count = text ? atoi(text) : 0;
  if (count <= 0 || count >= argc || !(*files = calloc((size_t)count, sizeof *argv)))
    return 0;
  memcpy(*files, argv + argc - count, (size_t)count * sizeof *argv);
  return count;
}

int main(int argc, char **argv) {
  char **files = NULL;
  int file_count = copy_named_files(argc, argv, &files);
  __lurcher_is_harness = true;
  if (LLVMFuzzerInitialize)
    LLVMFuzzerInitialize(&argc, &argv);
  if (__lurcher_shared && has_option(LURCHER_WARM_UP))
    test_copy(__lurcher_shared->data, __lurcher_shared->slots[0].size);
  __lurcher_catch_exits();
  __lurcher_start();
  if (__lurcher_role.feed)
    __lurcher_role.feed(LLVMFuzzerTestOneInput);
  if (!__lurcher_shared)
    return file_count ? test_files(file_count, files) : test_files(argc - 1, argv + 1);
  do
    test_copy(__lurcher_shared->data + current_slot()->offset, current_slot()->size);
  while (__lurcher_next_in_sequence());
  if (__lurcher_role.tested)
    __lurcher_role.tested();
  exit_now(0);
}
