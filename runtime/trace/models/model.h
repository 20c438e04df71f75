/* What all models share. Include it first.
 *
 * A model calls the real function, so that the program behaves as it always
 * does, and then describes the result in nodes. */
#ifndef LURCHER_MODEL_H
#define LURCHER_MODEL_H

#define _GNU_SOURCE
#include "trace/trace.h"

#define MODEL(name) __lurcher_model_##name
#define ENTER(name) lurcher_enter(MODEL(name))
/* Gives `name` the model of `other`, which behaves alike. */
#define SAME_MODEL(name, other)                                                                    \
  extern __typeof__(MODEL(other)) MODEL(name) __attribute__((alias("__lurcher_model_" #other)))

/* An argument with its node, by position and name. Models reckon in 64 bits with all but an
 * int, whatever the word size. */
#define ARGUMENT(index, name)                                                                      \
  extended(lurcher_argument(index, sizeof(name) * 8, (uint64_t)(name)),                            \
           _Generic((name), int: 32, default: 64),                                                 \
           _Generic((name), long: OP_SEXT, default: OP_ZEXT))
/* Returns a value from the model of `name`, as `type`. */
#define RETURN(name, type, value)                                                                  \
  do {                                                                                             \
    lurcher_value returned = at_most_wide(value, 8 * sizeof(type));                                \
    lurcher_return(MODEL(name), returned);                                                         \
    return (type)(uint64_t)returned.bits;                                                          \
  } while (0)

/* How many bytes past the end of a text an expression follows, so that the text can grow. */
enum { LOOK_AHEAD = 64 };

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static inline lurcher_value truth(bool holds) { return lurcher_concrete(1, holds); }
static inline lurcher_value word(uint64_t bits) { return lurcher_concrete(64, bits); }
static inline lurcher_value pointer(const void *address) { return word((uintptr_t)address); }
static inline lurcher_value byte_at(const void *base, size_t index) {
  return lurcher_load((const char *)base + index, 1);
}

/* An operation whose right operand is a constant. */
static inline lurcher_value with(enum trace_op op, lurcher_value left, uint64_t right) {
  return lurcher_binary(op, left, lurcher_concrete(left.width, right));
}
static inline lurcher_value is(lurcher_value value, uint64_t bits) {
  return with(OP_EQ, value, bits);
}
static inline lurcher_value at_least(lurcher_value value, uint64_t least) {
  return lurcher_binary(OP_ULE, lurcher_concrete(value.width, least), value);
}
static inline lurcher_value within(lurcher_value value, uint64_t low, uint64_t high) {
  return low == high ? is(value, low) : with(OP_ULE, with(OP_SUB, value, low), high - low);
}
/* Truncates, or extends with zeros. */
static inline lurcher_value resized(lurcher_value value, unsigned width) {
  if (width == value.width)
    return value;
  return width < value.width ? lurcher_extract(value, 0, width)
                             : lurcher_unary(OP_ZEXT, value, width);
}

static inline lurcher_value extended(lurcher_value value, unsigned width, enum trace_op op) {
  return width == value.width ? value : lurcher_unary(op, value, width);
}
static inline lurcher_value at_most_wide(lurcher_value value, unsigned width) {
  return value.width > width ? lurcher_extract(value, 0, width) : value;
}
/* These read and write a pointer or a size_t. */
static inline lurcher_value load_word(const void *address) {
  return resized(lurcher_load(address, sizeof(void *)), 64);
}
static inline void store_word(void *address, lurcher_value value) {
  lurcher_store(address, resized(value, WORD_BITS));
}
/* The product of two sizes, which wraps as a size_t does. */
static inline lurcher_value size_product(lurcher_value a, lurcher_value b) {
  return resized(lurcher_binary(OP_MUL, resized(a, WORD_BITS), resized(b, WORD_BITS)), 64);
}

/* One-bit logic. A concrete operand decides or vanishes, and leaves no node. */
static inline lurcher_value negated(lurcher_value a) { return with(OP_XOR, a, 1); }
static inline lurcher_value both(lurcher_value a, lurcher_value b) {
  if (!a.node)
    return a.bits ? b : a;
  if (!b.node)
    return b.bits ? a : b;
  return lurcher_binary(OP_AND, a, b);
}
static inline lurcher_value either(lurcher_value a, lurcher_value b) {
  if (!a.node)
    return a.bits ? a : b;
  if (!b.node)
    return b.bits ? b : a;
  return lurcher_binary(OP_OR, a, b);
}
static inline bool impossible(lurcher_value condition) {
  return !condition.node && !condition.bits;
}

static inline lurcher_value is_space(lurcher_value c) {
  return either(is(c, ' '), within(c, '\t', '\r'));
}
static inline lurcher_value lower_case(lurcher_value c) {
  return lurcher_ite(within(c, 'A', 'Z'), with(OP_OR, c, 0x20), c);
}

/* The library has the last word: a description that disagrees with its result,
 * as in another locale, is dropped and counted. */
static inline lurcher_value agreed(lurcher_value described, lurcher_bits real) {
  lurcher_value concrete = lurcher_concrete(described.width, real);
  if (described.bits == concrete.bits)
    return described;
  lurcher_loss(LOSS_MODEL);
  return concrete;
}

/* glibc's way to end a program whose fortified call would overflow. */
_Noreturn void __chk_fail(void);
static inline void must_fit(size_t size, size_t room) {
  if (size > room)
    __chk_fail();
}

/* Records a new heap block, which may be null, and returns it. */
void *lurcher_new_block(void *block, lurcher_value size);
/* Forgets a block that is about to be freed, and returns it. */
void *lurcher_end_block(void *block);

#endif
