// The options that the driver chooses for each run. They follow the file's bytes
// in the input, as internal/argv lays them out, and go to main in place of @options.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#pragma weak __lurcher_trace_option

enum { SEPARATOR = 0x1e, MOST_WORDS = 48, LONGEST_TAIL = 16 << 10 };

static const char opening[] = "\xf5\xf6\xf7\xf8", closing[] = "\x1d@options\xf9";
enum { OPENING = sizeof opening - 1, CLOSING = sizeof closing - 1 };

// The number of arguments, with the program's name, that precede the options; or 0.
static int position(void) {
  static int known = -1;
  if (known < 0 && __lurcher_shared) {
    const char *text = getenv("LURCHER_OPTIONS_AT");
    for (known = 0; text && *text; text++)
      known = 10 * known + *text - '0';
  }
  return known < 0 ? 0 : known;
}

bool __lurcher_has_options(void) { return position() > 0; }

// Not memcmp, which the program may define and instrument.
static bool starts_with(const uint8_t *data, const char *text) {
  for (; *text; text++, data++)
    if (*data != (uint8_t)*text)
      return false;
  return true;
}

size_t __lurcher_file_size(const uint8_t *input, size_t size) {
  if (!__lurcher_has_options() || size < OPENING + CLOSING ||
      !starts_with(input + size - CLOSING, closing))
    return size;
  for (size_t tail = OPENING + CLOSING; tail <= size && tail <= LONGEST_TAIL; tail++)
    if (starts_with(input + size - tail, opening))
      return size - tail;
  return size;
}

static int added;

// Returns the number of words. Each keeps the NULs after it, which the solver may overwrite.
static int take_words(char **words) {
  static char text[LONGEST_TAIL];
  const uint8_t *input = __lurcher_shared->data + current_slot()->offset;
  size_t size = current_slot()->size, start = __lurcher_file_size(input, size), tail = size - start;
  int count = 0;
  for (size_t at = OPENING; at + CLOSING < tail && count < MOST_WORDS;) {
    size_t first = ++at;
    for (; at + CLOSING < tail && input[start + at] != SEPARATOR; at++)
      text[at] = (char)input[start + at];
    words[count++] = text + first;
    if (__lurcher_trace_option && at > first)
      __lurcher_trace_option(text + first, input + start + first,
                             (uint32_t)(LURCHER_MAX_INPUT - tail + first), at - first - 1);
  }
  return count;
}

char **__lurcher_argv(char **argv) {
  // A main that calls itself gets what it passes.
  static bool entered;
  added = 0;
  if (entered || !__lurcher_has_options())
    return argv;
  entered = true;
  size_t count = 0, before = (size_t)position();
  while (argv[count])
    count++;
  char **all = reserve((count + MOST_WORDS + 1) * sizeof *all);
  if (!all)
    __lurcher_fail("make room for the options", -ENOMEM);
  // Options are read at the start of main, so no later fork point will do.
  __lurcher_start();
  added = take_words(all + before);
  for (size_t i = 0; i <= count; i++)
    all[i < before ? i : i + (size_t)added] = argv[i];
  return all;
}

int __lurcher_argc(int argc) { return argc + added; }
