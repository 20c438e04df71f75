/* Reading blocks and characters from stdio streams. */
#include "source.h"

/* The unlocked forms share the locking ones' models: the lock is recursive. */
static lurcher_value read_items(void *to, lurcher_value address, lurcher_value item_size,
                                lurcher_value count, FILE *file) {
  lurcher_value size = size_product(item_size, count);
  lurcher_range(address, size, true);
  if (size.bits == 0)
    return item_size.bits ? count : word(0);
  struct reading reading = lurcher_begin_reading(file);
  /* Counting bytes reveals those of a last, partial item. */
  size_t got = fread(to, 1, size.bits, file);
  lurcher_end_reading(&reading, to, got);
  size_t items = got == size.bits ? count.bits : got / (size_t)item_size.bits;
  if (!reading.stream)
    return got == size.bits ? count : word(items);
  if (!size.node)
    lurcher_offer_blocks(reading.source, reading.offset, size.bits);
  return agreed(lurcher_items_read(reading.source, reading.offset, item_size, count), items);
}

size_t MODEL(fread)(void *to, size_t size, size_t count, FILE *file) {
  ENTER(fread);
  RETURN(fread, size_t,
         read_items(to, ARGUMENT(0, to), ARGUMENT(1, size), ARGUMENT(2, count), file));
}
SAME_MODEL(fread_unlocked, fread);

size_t MODEL(__fread_chk)(void *to, size_t room, size_t size, size_t count, FILE *file) {
  ENTER(__fread_chk);
  size_t total;
  if (__builtin_mul_overflow(size, count, &total))
    __chk_fail();
  must_fit(total, room);
  RETURN(__fread_chk, size_t,
         read_items(to, ARGUMENT(0, to), ARGUMENT(2, size), ARGUMENT(3, count), file));
}
SAME_MODEL(__fread_unlocked_chk, __fread_chk);

/* Whether the stream has ended is a branch of its own. As part of the character's
 * node it would tie every condition of the trace to every other, through the length. */
static lurcher_value read_character(FILE *file, int (*real)(FILE *)) {
  struct reading reading = lurcher_begin_reading(file);
  int c = real(file);
  unsigned char byte = c;
  lurcher_end_reading(&reading, &byte, c != EOF);
  if (!reading.stream)
    return lurcher_concrete(32, c);
  if (c == EOF) /* by one byte at a time, growth would take a trace a byte */
    lurcher_offer_growth(reading.source, reading.offset + LOOK_AHEAD);
  lurcher_branch(at_least(reading.source->size, reading.offset + 1));
  if (c == EOF)
    return lurcher_concrete(32, c);
  lurcher_value value = byte_at(&byte, 0);
  lurcher_clear(&byte, 1);
  return resized(value, 32);
}

int MODEL(fgetc)(FILE *file) {
  ENTER(fgetc);
  RETURN(fgetc, int, read_character(file, fgetc));
}
SAME_MODEL(getc, fgetc);
SAME_MODEL(_IO_getc, fgetc);
SAME_MODEL(fgetc_unlocked, fgetc);
SAME_MODEL(getc_unlocked, fgetc);

int MODEL(getchar)(void) {
  ENTER(getchar);
  RETURN(getchar, int, read_character(stdin, fgetc));
}
SAME_MODEL(getchar_unlocked, getchar);

/* glibc's inlined getc calls this when the buffer is empty. */
int MODEL(__uflow)(FILE *file) {
  ENTER(__uflow);
  RETURN(__uflow, int, read_character(file, __uflow));
}

int MODEL(ungetc)(int c, FILE *file) {
  ENTER(ungetc);
  lurcher_value byte = resized(ARGUMENT(0, c), 8);
  if (ungetc(c, file) == EOF)
    return EOF;
  /* Pushing back the byte that was read only moves the pointer; the input's node
   * is still there, and says more than a constant. */
  if (byte.node)
    lurcher_store(file->_IO_read_ptr, byte);
  RETURN(ungetc, int, resized(byte, 32));
}

int MODEL(getw)(FILE *file) {
  ENTER(getw);
  int value;
  if (read_items(&value, pointer(&value), word(sizeof value), word(1), file).bits != 1)
    return EOF;
  lurcher_value result = lurcher_load(&value, sizeof value);
  lurcher_clear(&value, sizeof value);
  RETURN(getw, int, result);
}
