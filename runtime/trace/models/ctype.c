/* Character classes and case. glibc's macros index its tables, which become
 * objects, so that a load from them is a look-up; the functions get expressions. */
#include "model.h"

#include <ctype.h>
#include <locale.h>

/* The tables are indexed from -128 to 255. */
enum { BELOW_ZERO = 128, ENTRIES = 384 };

static void add_table(const void *zero, size_t entry_size) {
  const char *start = (const char *)zero - BELOW_ZERO * entry_size;
  lurcher_remove_object(start);
  lurcher_add_object(start, word(ENTRIES * entry_size));
}

static void add_tables(void) {
  add_table(*__ctype_b_loc(), sizeof **__ctype_b_loc());
  add_table(*__ctype_tolower_loc(), sizeof **__ctype_tolower_loc());
  add_table(*__ctype_toupper_loc(), sizeof **__ctype_toupper_loc());
}

void lurcher_prepare_models(void) { add_tables(); }

char *MODEL(setlocale)(int category, const char *name) {
  char *chosen = setlocale(category, name);
  add_tables();
  return chosen;
}

/* `ranges` holds the first and last character of each range of the class. A member's
 * result is whatever nonzero value the library gives, which is not the one that clang would fold
 * the call to. */
static lurcher_value classify(int c, int (*volatile real)(int), const char *ranges, size_t size) {
  lurcher_value character = ARGUMENT(0, c), member = truth(false);
  if (!character.node)
    return lurcher_concrete(32, real(c));
  for (size_t i = 0; i < size; i += 2)
    member = either(member, within(character, ranges[i], ranges[i + 1]));
  return agreed(lurcher_ite(member, lurcher_concrete(32, real(ranges[0])), lurcher_concrete(32, 0)),
                real(c));
}

#define CLASS(name, ranges)                                                                        \
  int MODEL(name)(int c) {                                                                         \
    ENTER(name);                                                                                   \
    RETURN(name, int, classify(c, name, ranges, sizeof(ranges) - 1));                              \
  }

CLASS(isalnum, "09AZaz")
CLASS(isalpha, "AZaz")
CLASS(isascii, "\0\177")
CLASS(isblank, "\t\t  ")
CLASS(iscntrl, "\0\37\177\177")
CLASS(isdigit, "09")
CLASS(isgraph, "!~")
CLASS(islower, "az")
CLASS(isprint, " ~")
CLASS(ispunct, "!/:@[`{~")
CLASS(isspace, "\t\r  ")
CLASS(isupper, "AZ")
CLASS(isxdigit, "09AFaf")

/* glibc maps a negative char, other than EOF, to the same byte unsigned. */
static lurcher_value change_case(int c, char first, int real) {
  lurcher_value character = ARGUMENT(0, c);
  if (!character.node)
    return lurcher_concrete(32, real);
  lurcher_value other =
      lurcher_ite(within(character, -128, -2), with(OP_AND, character, 0xff), character);
  return agreed(
      lurcher_ite(within(character, first, first + 25), with(OP_XOR, character, 0x20), other),
      real);
}

int MODEL(tolower)(int c) {
  ENTER(tolower);
  RETURN(tolower, int, change_case(c, 'A', (tolower)(c)));
}

int MODEL(toupper)(int c) {
  ENTER(toupper);
  RETURN(toupper, int, change_case(c, 'a', (toupper)(c)));
}
