// A harness whose bug is chosen by --bug=NAME. The input "Q!" has it and, with --anywhere,
// so has each that starts like that.
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *bug = "";
static int anywhere, loud;
static volatile int sink, largest = INT_MAX, zero;
static char *volatile block;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  for (int i = 1; i < *argc; i++) {
    const char *argument = (*argv)[i];
    if (strncmp(argument, "--bug=", 6) == 0)
      bug = argument + 6;
    anywhere |= strcmp(argument, "--anywhere") == 0;
    loud |= strcmp(argument, "--loud") == 0;
  }
  return 0;
}

static int is(const char *name) { return strcmp(bug, name) == 0; }

__attribute__((noinline)) static void misbehave(const uint8_t *data, size_t size) {
  if (is("abort"))
    abort();
  if (is("exit"))
    exit(0);
  if (is("overwrite"))
    *(uint8_t *)data = 0;
  if (is("wrap"))
    sink = (int)((unsigned)largest * 5u);
  if (is("signed"))
    sink = largest + 1;
  if (is("shift"))
    sink = 1 << (40 + zero);
  // AddressSanitizer calls this an error only if it is told to be strict.
  if (is("unended"))
    sink = strchr((const char *)data, data[1]) != NULL;
  if (is("index") && size > 2) {
    struct {
      char first[8], rest[64];
    } *volatile record = calloc(1, sizeof *record);
    sink = record->first[data[2]];
    free(record);
  }
  while (is("hang"))
    sink = 1;
  block = malloc(is("huge") ? 40 << 20 : 8);
  if (is("overflow"))
    sink = block[8 + zero];
  while (is("growth"))
    memset(block = malloc(1 << 20), 1, 1 << 20);
  if (!is("leak"))
    free(block);
  block = NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (loud)
    dprintf(1, "size %zu\n", size);
  if (size > 6 && is("long"))
    abort();
  if (size == 0)
    return 0;
  if (data[0] == 'a')
    sink = 2;
  if (data[0] == 'b')
    sink = sink + 0;
  if (data[0] == 'r')
    return -1;
  if (size >= 2 && data[0] == 'Q' && data[1] == '!' && (anywhere || size == 2))
    misbehave(data, size);
  return 0;
}
