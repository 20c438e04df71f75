/* Reading lines from stdio streams. */
#include "source.h"
#include "text.h"

#include <string.h>

char *__fgets_chk(char *to, size_t room, int size, FILE *file);

/* Offers a line that has `longest` bytes with its delimiter. Padding with letters makes it longer
 * as a string too, and keeps the next line apart. */
static bool offer_padding(const char *line, size_t size, size_t longest, int delimiter) {
  if (size < 2 || line[size - 1] != (char)delimiter ||
      lurcher_input_offset(byte_at(line, size - 2)) < 0)
    return false;
  char padded[LOOK_AHEAD + 1];
  memset(padded, delimiter == 'x' ? 'y' : 'x', sizeof padded);
  padded[0] = line[size - 2];
  lurcher_offer_text(line + size - 2, 1, padded, 1 + longest - size);
  return true;
}

/* Describes a line of `size` bytes that was read to `line` and could have had
 * `limit`. Returns its length, as the first delimiter in the source decides it. */
static lurcher_value describe_line(const struct reading *reading, FILE *file, char *line,
                                   size_t size, size_t limit, int delimiter) {
  lurcher_end_reading(reading, line, size);
  if (size)
    lurcher_clear(line + size, 1);
  if (!reading->stream)
    return word(size);

  /* What follows the line is still in the stream's buffer. */
  size_t longest = smaller(limit, size + LOOK_AHEAD);
  size_t ahead = smaller(longest - size, file->_IO_read_end - file->_IO_read_ptr);
  lurcher_value length = word(size + ahead), unbroken = truth(true);
  for (size_t i = size + ahead; i-- > 0; i = lurcher_skip_middle(i, size)) {
    lurcher_value byte = i < size ? byte_at(line, i) : byte_at(file->_IO_read_ptr, i - size);
    lurcher_value ends = is(byte, (unsigned char)delimiter);
    length = lurcher_ite(ends, word(i + 1), length);
    unbroken = both(negated(ends), unbroken);
  }
  /* The line's terminator is concrete, so no condition of the program can ask for a
   * longer line. Offer one. */
  lurcher_value available = at_least(reading->source->size, reading->offset + longest);
  if (longest > size && !offer_padding(line, size, longest, delimiter))
    lurcher_branch(both(unbroken, available));
  lurcher_pin(length);
  return length;
}

static char *describe_fgets(const struct reading *reading, FILE *file, char *line, int room) {
  if (room <= 0)
    return line;
  size_t size = 0, limit = room - 1;
  if (line && !reading->stream) {
    size = strlen(line);
  } else if (line) {
    /* The line may hold NULs, so strlen cannot measure it. */
    size_t left = reading->source->size.bits - reading->offset;
    size = smaller(limit, left);
    const char *end = memchr(line, '\n', size);
    if (end)
      size = end - line + 1;
  }
  describe_line(reading, file, line, size, limit, '\n');
  return line;
}

static void record_room(lurcher_value line, lurcher_value size) {
  if ((int)size.bits > 0)
    lurcher_range(line, resized(size, 64), true);
}

char *MODEL(fgets)(char *line, int size, FILE *file) {
  ENTER(fgets);
  record_room(ARGUMENT(0, line), ARGUMENT(1, size));
  struct reading reading = lurcher_begin_reading(file);
  return describe_fgets(&reading, file, fgets(line, size, file), size);
}
SAME_MODEL(fgets_unlocked, fgets);

char *MODEL(__fgets_chk)(char *line, size_t room, int size, FILE *file) {
  ENTER(__fgets_chk);
  record_room(ARGUMENT(0, line), ARGUMENT(2, size));
  struct reading reading = lurcher_begin_reading(file);
  return describe_fgets(&reading, file, __fgets_chk(line, room, size, file), size);
}
SAME_MODEL(__fgets_unlocked_chk, __fgets_chk);

static lurcher_value read_line(char **line, size_t *room, int delimiter, FILE *file) {
  if (!line || !room)
    return word(getdelim(line, room, delimiter, file));
  struct reading reading = lurcher_begin_reading(file);
  char *old = *line;
  size_t old_room = *room;
  ssize_t size = getdelim(line, room, delimiter, file);
  if (*line != old || *room != old_room) {
    if (old)
      lurcher_clear(old, lurcher_remove_object(old));
    lurcher_new_block(*line, word(*room));
  }
  lurcher_value length =
      describe_line(&reading, file, *line, size < 0 ? 0 : size, SIZE_MAX, delimiter);
  return size < 0 ? word(size) : agreed(length, size);
}

ssize_t MODEL(getdelim)(char **line, size_t *room, int delimiter, FILE *file) {
  ENTER(getdelim);
  RETURN(getdelim, ssize_t, read_line(line, room, delimiter, file));
}
SAME_MODEL(__getdelim, getdelim);

ssize_t MODEL(getline)(char **line, size_t *room, FILE *file) {
  ENTER(getline);
  RETURN(getline, ssize_t, read_line(line, room, '\n', file));
}
