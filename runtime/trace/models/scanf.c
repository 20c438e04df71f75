/* The scanf family. The real function runs first; a second walk over the format
 * and the text then gives nodes to what it stored and to the count it returned. */
#include "source.h"
#include "text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_STEPS = 64, MAX_STREAM_TEXT = 1024 };

struct directive {
  char conversion;
  bool stored, allocates;
  size_t width; /* SIZE_MAX if none is given */
  size_t size;  /* of the stored number */
  struct byte_set set;
};

/* Reads the list of %[ that starts at `format`; returns what follows, or null. */
static const char *parse_set(const char *format, struct byte_set *set) {
  bool member = *format != '^';
  format += !member;
  memset(set->has, !member, sizeof set->has);
  for (const char *first = format; *format != ']' || format == first; format++) {
    const unsigned char *c = (const unsigned char *)format;
    if (!*c)
      return NULL;
    if (*c == '-' && format != first && c[1] && c[1] != ']' && c[-1] <= c[1])
      memset(set->has + c[-1], member, c[1] - c[-1]);
    else
      set->has[*c] = member;
  }
  return format + 1;
}

/* Reads the directive after a '%'; returns what follows, or null if it is not followed. */
static const char *parse_directive(const char *format, struct directive *d) {
  d->stored = *format != '*';
  format += !d->stored;
  for (d->width = 0; *format >= '0' && *format <= '9'; format++)
    d->width = d->width * 10 + (*format - '0');
  if (!d->width)
    d->width = SIZE_MAX;
  d->allocates = *format == 'm';
  format += d->allocates;
  size_t modifiers = strspn(format, "hlLqjzt");
  d->conversion = format[modifiers];
  d->size = !modifiers ? 4 : *format != 'h' ? 8 : modifiers == 1 ? 2 : 1;
  if (modifiers == 1 && strchr("lzt", *format) && strchr("diouxXn", d->conversion))
    d->size = sizeof(long);
  bool long_double = modifiers && (*format != 'l' || modifiers > 1);
  format += modifiers + 1;
  switch (d->conversion) {
  case 'd' ... 'g':
  case 'E' ... 'G':
  case 'a':
    if (d->conversion != 'd' && long_double)
      d->size = TRACE_EXTENDED / 8;
    return format;
  case 'i':
  case 'n':
  case 'o':
  case 'u':
  case 'x':
  case 'X':
    return format;
  case 's':
    memset(d->set.has, true, sizeof d->set.has);
    memset(d->set.has + '\t', false, '\r' - '\t' + 1);
    d->set.has[' '] = false;
    return modifiers ? NULL : format;
  case 'c':
    return modifiers ? NULL : format;
  case '[':
    return modifiers ? NULL : parse_set(format, &d->set);
  default:
    return NULL;
  }
}

struct scan {
  const char *text;
  size_t size, at; /* bytes up to `size` may be read, past a NUL too */
  bool ends_at_nul;
  int real; /* the real function's result */
  int stored;
  bool failed;
  /* What each step needs, with the count that its failure gives. The steps past the
   * real failure are laid out by guess, so one answer can satisfy the whole format. */
  struct step {
    lurcher_value passes;
    int count;
  } steps[MAX_STEPS];
  int step_count;
};

static void require(struct scan *s, lurcher_value passes) {
  if (!passes.node && passes.bits)
    return;
  if (s->failed)
    lurcher_loss(LOSS_MODEL);
  if (s->step_count < MAX_STEPS)
    s->steps[s->step_count++] = (struct step){passes, s->stored};
  s->failed |= !passes.bits;
}

static lurcher_value next_byte(const struct scan *s) { return byte_at(s->text, s->at); }

/* With `separates`, a guessed layout leaves room for the space that ends a field. */
static void skip_spaces(struct scan *s, bool separates) {
  if (s->failed) {
    if (separates && s->at < s->size) {
      require(s, is_space(next_byte(s)));
      s->at++;
    }
    return;
  }
  lurcher_value spaces = truth(true);
  for (; s->at < s->size && is_space(lurcher_concrete(8, s->text[s->at])).bits; s->at++)
    spaces = both(spaces, is_space(next_byte(s)));
  lurcher_pin(spaces);
}

static void match_literal(struct scan *s, char wanted) {
  require(s, s->at < s->size ? is(next_byte(s), wanted) : truth(false));
  s->at += s->at < s->size;
}

/* Moves past a field of that length. A missing field is guessed to get one byte. */
static void pass_field(struct scan *s, lurcher_value exists, lurcher_value length) {
  bool guessed = s->failed;
  require(s, exists);
  if (!s->failed) {
    lurcher_pin(is(length, length.bits));
  } else if (!impossible(exists)) {
    length.bits = exists.bits ? length.bits : 1;
    if (guessed && exists.bits)
      require(s, is(length, length.bits));
  }
  s->at = smaller(s->at + length.bits, s->size);
}

/* Gives a stored number its node, if the real function stored the same. */
static void store_number(const struct scan *s, void *to, lurcher_value value) {
  if (!to || s->failed || s->stored >= s->real)
    return;
  lurcher_bits real = 0;
  memcpy(&real, to, value.width / 8);
  lurcher_store(to, agreed(value, real));
}

static void scan_number(struct scan *s, const struct directive *d, void *to) {
  const char *text = s->text + s->at;
  size_t limit = smaller(d->width, s->size - s->at);
  const char *integer = strchr("duioxX", d->conversion);
  struct number number;
  if (integer) {
    int base = *integer == 'i' ? 0 : *integer == 'o' ? 8 : (*integer | 0x20) == 'x' ? 16 : 10;
    number =
        lurcher_parse_integer(text, limit, base, d->size * 8, *integer == 'd' || *integer == 'i');
  } else {
    number = lurcher_parse_decimal(text, limit, d->size < 4 ? 32 : d->size * 8);
  }
  pass_field(s, number.exists, number.length);
  store_number(s, to, number.value);
}

static void scan_text(struct scan *s, struct directive *d, char *to) {
  const char *text = s->text + s->at;
  size_t left = s->size - s->at, size = 0;
  lurcher_value length;
  if (d->conversion == 'c') {
    size = smaller(d->width == SIZE_MAX ? 1 : d->width, left);
    length = word(size);
    pass_field(s,
               !left            ? truth(false)
               : s->ends_at_nul ? negated(is(next_byte(s), 0))
                                : truth(true),
               length);
  } else {
    d->set.has[0] &= !s->ends_at_nul;
    size_t limit = smaller(d->width, left);
    while (size < limit && d->set.has[(unsigned char)text[size]])
      size++;
    length = lurcher_span(text, size, limit, &d->set);
    if (to && !d->allocates && !s->failed && size) {
      /* ASan measures what was stored as a string. */
      struct byte_set visible = d->set;
      visible.has[0] = false;
      lurcher_value stored = lurcher_span(text, strnlen(text, size), limit, &visible);
      lurcher_range(pointer(to), with(OP_ADD, stored, 1), true);
    }
    pass_field(s, left ? lurcher_in_set(next_byte(s), &d->set) : truth(false), length);
  }
  if (!to || s->failed || s->stored >= s->real)
    return;
  if (d->allocates)
    to = lurcher_new_block(*(char **)to, word(size + (d->conversion != 'c')));
  lurcher_copy(to, text, size);
  if (d->conversion != 'c')
    lurcher_clear(to + size, 1);
}

/* Returns false if the format holds something that is not followed. */
static bool walk(struct scan *s, const char *format, va_list arguments) {
  bool after_field = false;
  while (*format && s->step_count < MAX_STEPS) {
    char c = *format++;
    if (is_space(lurcher_concrete(8, c)).bits) {
      skip_spaces(s, after_field);
    } else if (c != '%' || *format == '%') {
      if (c == '%')
        skip_spaces(s, false);
      format += c == '%';
      match_literal(s, c);
    } else {
      struct directive d;
      if (!(format = parse_directive(format, &d)))
        return false;
      void *to = d.stored ? va_arg(arguments, void *) : NULL;
      if (d.conversion == 'n') {
        if (to && !s->failed)
          lurcher_clear(to, d.size);
        continue;
      }
      if (d.conversion != 'c' && d.conversion != '[')
        skip_spaces(s, after_field);
      if (strchr("cs[", d.conversion))
        scan_text(s, &d, to);
      else
        scan_number(s, &d, to);
      s->stored += d.stored;
    }
    after_field = c == '%';
  }
  return true;
}

/* Clears the nodes of the first `count` fields, which concrete text has filled. */
static lurcher_value forget_fields(int count, const char *format, va_list arguments) {
  struct directive d;
  for (int left = count; lurcher_tracing && left > 0 && (format = strchr(format, '%'));) {
    if (format[1] == '%') {
      format += 2;
      continue;
    }
    if (!(format = parse_directive(format + 1, &d)))
      break;
    if (!d.stored)
      continue;
    char *to = va_arg(arguments, char *);
    left -= d.conversion != 'n';
    if (d.allocates)
      d.size = sizeof(char *);
    else if (d.conversion == 'c')
      d.size = d.width == SIZE_MAX ? 1 : d.width;
    else if (d.conversion == 's' || d.conversion == '[')
      d.size = strlen(to) + 1;
    lurcher_clear(to, d.size);
  }
  return lurcher_concrete(32, count);
}

static lurcher_value describe(struct scan *s, const char *format, va_list arguments) {
  if (!lurcher_any_symbolic(s->text, s->size))
    return forget_fields(s->real, format, arguments);
  if (!walk(s, format, arguments)) {
    lurcher_loss(LOSS_MODEL);
    return lurcher_concrete(32, s->real);
  }
  lurcher_value count = lurcher_concrete(32, s->stored);
  for (int i = s->step_count; i-- > 0;) {
    /* With nothing stored, a text that ends gives EOF and a wrong one gives 0. */
    int failure = s->steps[i].count == 0 && s->real == EOF ? EOF : s->steps[i].count;
    count = lurcher_ite(s->steps[i].passes, count, lurcher_concrete(32, failure));
  }
  return agreed(count, s->real);
}

typedef int string_scanner(const char *, const char *, va_list);
typedef int stream_scanner(FILE *, const char *, va_list);

static lurcher_value scan_string(string_scanner *real, const char *text, const char *format,
                                 va_list arguments) {
  lurcher_pin(ARGUMENT(0, text));
  va_list again;
  va_copy(again, arguments);
  struct scan s;
  s.real = real(text, format, arguments);
  s.text = text;
  s.size = lurcher_symbolic_end(text, strlen(text), SIZE_MAX);
  s.ends_at_nul = true;
  s.at = s.stored = s.step_count = s.failed = 0;
  lurcher_value count = describe(&s, format, again);
  va_end(again);
  return count;
}

static lurcher_value scan_stream(stream_scanner *real, FILE *file, const char *format,
                                 va_list arguments) {
  struct reading reading = lurcher_begin_reading(file);
  va_list again;
  va_copy(again, arguments);
  struct scan s = {.real = real(file, format, arguments)};
  if (!reading.stream) {
    lurcher_value count = forget_fields(s.real, format, again);
    va_end(again);
    return count;
  }
  /* The text is fetched again, since the stream's buffer may have moved on. */
  char text[MAX_STREAM_TEXT];
  size_t used = lurcher_follow_stream(&reading) - reading.offset;
  size_t left = reading.source->size.bits - reading.offset;
  s.text = text;
  s.size = smaller(smaller(used + LOOK_AHEAD, left), sizeof text);
  int saved = errno;
  if (reading.source->memory)
    memcpy(text, reading.source->memory + reading.offset, s.size);
  else if (pread64(file->_fileno, text, s.size, reading.offset) != (ssize_t)s.size)
    s.size = 0;
  errno = saved;
  lurcher_mark_read(reading.source, text, reading.offset, s.size);
  lurcher_offer_growth(reading.source, reading.offset + used + LOOK_AHEAD / 2);
  lurcher_value count = describe(&s, format, again);
  lurcher_clear(text, s.size);
  va_end(again);
  return count;
}

#define SCAN(name, parameters, scanner, ...)                                                       \
  int MODEL(name) parameters {                                                                     \
    ENTER(name);                                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    lurcher_value count = scanner(__VA_ARGS__, format, arguments);                                 \
    va_end(arguments);                                                                             \
    RETURN(name, int, count);                                                                      \
  }
#define VSCAN(name, parameters, scanner, ...)                                                      \
  int MODEL(name) parameters {                                                                     \
    ENTER(name);                                                                                   \
    RETURN(name, int, scanner(__VA_ARGS__, format, arguments));                                    \
  }

/* glibc has one family for each standard. Headers rename the plain names, so the real
 * functions are named here by their symbols. */
#define FAMILY(p)                                                                                  \
  string_scanner real_##p##vsscanf __asm__(#p "vsscanf");                                          \
  stream_scanner real_##p##vfscanf __asm__(#p "vfscanf");                                          \
  SCAN(p##sscanf, (const char *text, const char *format, ...), scan_string, real_##p##vsscanf,     \
       text)                                                                                       \
  SCAN(p##fscanf, (FILE * file, const char *format, ...), scan_stream, real_##p##vfscanf, file)    \
  SCAN(p##scanf, (const char *format, ...), scan_stream, real_##p##vfscanf, stdin)                 \
  VSCAN(p##vsscanf, (const char *text, const char *format, va_list arguments), scan_string,        \
        real_##p##vsscanf, text)                                                                   \
  VSCAN(p##vfscanf, (FILE * file, const char *format, va_list arguments), scan_stream,             \
        real_##p##vfscanf, file)                                                                   \
  VSCAN(p##vscanf, (const char *format, va_list arguments), scan_stream, real_##p##vfscanf, stdin)

FAMILY()
FAMILY(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
FAMILY(__isoc23_)
#endif
