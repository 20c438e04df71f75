/* What the traced C++ sources cannot say in plain code. */
#include "text.h"

#include "cxx/helpers.h"

#include <string.h>

size_t lurcher_count_unclassed(const char *text, size_t size, const unsigned short *classes,
                               unsigned short mask) {
  lurcher_enter(lurcher_count_unclassed);
  lurcher_pin(ARGUMENT(0, text));
  size_t count = 0;
  while (count < size && !(classes[(unsigned char)text[count]] & mask))
    count++;
  if (!lurcher_any_symbolic(text, smaller(count + 1, size)))
    return count;
  struct byte_set unclassed;
  for (int c = 0; c < 256; c++)
    unclassed.has[c] = !(classes[c] & mask);
  lurcher_return(lurcher_count_unclassed, lurcher_span(text, count, size, &unclassed));
  return count;
}

size_t lurcher_pinned(size_t value) {
  lurcher_enter(lurcher_pinned);
  lurcher_pin(ARGUMENT(0, value));
  return value;
}

size_t lurcher_forgotten(size_t value) {
  lurcher_enter(lurcher_forgotten);
  return value;
}

void lurcher_adopt_nodes(void *to, const void *from, size_t size) {
  if (memcmp(to, from, size) == 0)
    lurcher_copy(to, from, size);
  else
    lurcher_loss(LOSS_MODEL);
}
