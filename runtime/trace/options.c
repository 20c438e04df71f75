/* The options of a run are input too. Their offsets lie above those of any file. */
#include "trace/core.h"

static const uint8_t *first_word;
static uint64_t first_offset, end_offset;

void __lurcher_trace_option(const char *word, const uint8_t *original, uint32_t offset,
                            size_t size) {
  if (!lurcher_tracing)
    return;
  if (!first_word) {
    first_word = original;
    first_offset = offset;
  }
  end_offset = offset + size;
  lurcher_mark_input(word, offset, size);
  lurcher_memory.header->input_bytes -= size; /* it counts what the program has read */
}

int lurcher_option_byte(uint64_t offset) {
  return offset >= first_offset && offset < end_offset ? first_word[offset - first_offset] : -1;
}
