/* What the tracer's core offers to models of library functions.
 *
 * A model of F is a function named __lurcher_model_F with F's signature. The
 * pass redirects every use of a declared F to it. A native model has this form:
 *
 *   lurcher_enter(__lurcher_model_F);
 *   lurcher_value n = lurcher_argument(2, 64, size);
 *   ... call the real F, then update the shadow and record events ...
 *   lurcher_return(__lurcher_model_F, result);
 *
 * Everything here is safe in threads, keeps errno, accepts concrete values, and
 * is cheap for them. Events are recorded at the site that called the model. */
#ifndef LURCHER_TRACE_H
#define LURCHER_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "trace_format.h"
#include "word.h"

typedef uint128 lurcher_bits;

/* A value on this run, with the node that computes it, or 0 if it is concrete.
 * Bits above the width are zero. */
typedef struct {
  lurcher_bits bits;
  uint32_t node;
  uint32_t width;
} lurcher_value;

/* False before the fork point and without a driver: all values are concrete. */
extern bool lurcher_tracing;

/* Values. */

static inline lurcher_value lurcher_concrete(unsigned width, lurcher_bits bits) {
  lurcher_bits mask = width <= 64 ? ~0ull >> (64 - width) : ~(lurcher_bits)0 >> (128 - width);
  return (lurcher_value){bits & mask, 0, width};
}
/* The input's byte at offset, which is `byte` on this run. */
lurcher_value lurcher_input(uint64_t offset, uint8_t byte);
/* The input's length, in 64 bits, which is `length` on this run. */
lurcher_value lurcher_length(uint64_t length);
/* The offset, if the value is exactly one byte of the input; else -1. */
int64_t lurcher_input_offset(lurcher_value byte);
/* The byte at an offset that lies in the options, or else -1. */
int lurcher_option_byte(uint64_t offset);
/* The buffer that LLVMFuzzerTestOneInput got, or null. */
const uint8_t *lurcher_harness_input(size_t *size);
/* OP_CONCAT and later. But for OP_CONCAT the operands have one width. */
lurcher_value lurcher_binary(enum trace_op op, lurcher_value left, lurcher_value right);
/* OP_ZEXT to OP_FPTOUI, with the result's width. */
lurcher_value lurcher_unary(enum trace_op op, lurcher_value operand, unsigned width);
lurcher_value lurcher_extract(lurcher_value operand, unsigned low, unsigned width);
lurcher_value lurcher_ite(lurcher_value condition, lurcher_value then, lurcher_value otherwise);

/* Shadow memory. None of these writes the program's memory. */

/* Reads 1 to 16 bytes. A byte that no longer has its node's value is concrete. */
lurcher_value lurcher_load(const void *address, size_t size);
/* The value's width is a multiple of 8. */
void lurcher_store(void *address, lurcher_value value);
/* The bytes now at address are the input's, from offset on. */
void lurcher_mark_input(const void *address, uint64_t offset, size_t size);
/* The ranges may overlap. */
void lurcher_copy(void *to, const void *from, size_t size);
void lurcher_fill(void *address, lurcher_value byte, size_t size);
void lurcher_clear(const void *address, size_t size);
bool lurcher_any_symbolic(const void *address, size_t size);

/* Calls. Each scalar argument has one index, counted from 0. */

/* Claims the arguments' nodes; tells whether any is symbolic. Call it first,
 * and read the arguments before calling anything traced. */
bool lurcher_enter(const void *self);
lurcher_value lurcher_argument(unsigned index, unsigned width, uint64_t bits);
/* Call it last. Without it the result is concrete. */
void lurcher_return(const void *self, lurcher_value result);
/* For calling traced code: pass, call, then fetch the result. */
void lurcher_pass(const void *callee, const lurcher_value *arguments, unsigned count);
lurcher_value lurcher_result(const void *callee, unsigned width, uint64_t bits);

/* Events. */

/* Records a one-bit condition as a branch that may be flipped; returns its value. */
bool lurcher_branch(lurcher_value condition);
/* Keeps a value as it is, as a condition that the solver may give up. A
 * one-bit value is a soft assumption. It counts no loss. */
void lurcher_pin(lurcher_value value);
void lurcher_loss(enum trace_loss reason);
/* Records that `length` bytes at `address` are read or written, so that the
 * solver can aim past the object, and pins the address. The length stays free. */
void lurcher_range(lurcher_value address, lurcher_value length, bool write);
/* Records that a position led to `offset` in the input, or that `length` bytes were taken from
 * there. */
void lurcher_input_range(lurcher_value position, lurcher_value length, uint64_t offset);
/* Records the size of an allocation. */
void lurcher_allocation(lurcher_value size);

/* Objects: heap blocks, mappings, and a library's tables. A load at a symbolic
 * index stays symbolic only inside a known object. Neither touches the shadow. */

void lurcher_add_object(const void *start, lurcher_value size);
/* Returns the object's size, or 0 if none starts there. */
size_t lurcher_remove_object(const void *start);

#endif
