/* Output. What a program prints is not lost data, so these claim their arguments and
 * keep the report of losses to what matters; a block that is written is a range. */
#include "source.h"

#include <stdarg.h>
#include <unistd.h>

int __vfprintf_chk(FILE *file, int flag, const char *format, va_list arguments);

ssize_t MODEL(write)(int descriptor, const void *data, size_t size) {
  ENTER(write);
  lurcher_value length = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(1, data), length, false);
  lurcher_send_through_pipe(descriptor, data, size);
  ssize_t written = write(descriptor, data, size);
  if (written < 0 || (size_t)written != size)
    return written;
  lurcher_note_write(descriptor, data, size);
  RETURN(write, ssize_t, length);
}

size_t MODEL(fwrite)(const void *data, size_t size, size_t count, FILE *file) {
  ENTER(fwrite);
  lurcher_value items = ARGUMENT(2, count);
  lurcher_range(ARGUMENT(0, data), size_product(ARGUMENT(1, size), items), false);
  size_t written = fwrite(data, size, count, file);
  if (written != count)
    return written;
  lurcher_note_write(file->_fileno, data, size * count);
  RETURN(fwrite, size_t, items);
}
SAME_MODEL(fwrite_unlocked, fwrite);

#define PRINT(name, parameters, call)                                                              \
  int MODEL(name) parameters {                                                                     \
    ENTER(name);                                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    int printed = call;                                                                            \
    va_end(arguments);                                                                             \
    return printed;                                                                                \
  }

PRINT(printf, (const char *format, ...), vprintf(format, arguments))
PRINT(fprintf, (FILE * file, const char *format, ...), vfprintf(file, format, arguments))
PRINT(__printf_chk, (int flag, const char *format, ...),
      __vfprintf_chk(stdout, flag, format, arguments))
PRINT(__fprintf_chk, (FILE * file, int flag, const char *format, ...),
      __vfprintf_chk(file, flag, format, arguments))

int MODEL(fputc)(int c, FILE *file) {
  ENTER(fputc);
  return fputc(c, file);
}
SAME_MODEL(putc, fputc);

int MODEL(putchar)(int c) {
  ENTER(putchar);
  return putchar(c);
}

int MODEL(fputs)(const char *text, FILE *file) {
  ENTER(fputs);
  return fputs(text, file);
}

int MODEL(puts)(const char *text) {
  ENTER(puts);
  return puts(text);
}
