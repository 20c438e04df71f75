/* The one slow path of instrumented code: following a recipe. */
#include <string.h>

#include "trace/heat.h"
#include "trace/operators.h"

extern const uint64_t __lurcher_recipes[];

THREAD_LOCAL const struct trace_recipe *lurcher_recipe;

__asm__(".text\n.p2align 4\n.globl __lurcher_follow\n.type __lurcher_follow, @function\n"
        "__lurcher_follow:\n.cfi_startproc\n" FOLLOW_CODE
        ".cfi_endproc\n.size __lurcher_follow, . - __lurcher_follow\n");

static inline void *pointer(const lurcher_value *value) { return (void *)(uintptr_t)value->bits; }

INLINE uint64_t low_bits(unsigned width) { return ~0ull >> (-width & 63); }

/* A register that is known to hold at most 64 bits. */
INLINE lurcher_value narrow(const lurcher_value *value) {
  __builtin_assume(value->width - 1 < 64);
  return (lurcher_value){(uint64_t)value->bits, value->node, value->width};
}

INLINE lurcher_value narrow_right(struct trace_step step, const lurcher_value *r) {
  unsigned width = narrow(&r[step.a]).width;
  if (step.b == TRACE_IMMEDIATE)
    return (lurcher_value){(int64_t)(int32_t)step.more & low_bits(width), 0, width};
  return (lurcher_value){(uint64_t)r[step.b].bits, r[step.b].node, width};
}

/* Field by field: a copy of the whole would read wider than was just written, and stall. */
INLINE void set(lurcher_value *value, uint64_t bits, uint32_t node, unsigned width) {
  value->bits = bits;
  value->node = node;
  value->width = width;
}

INLINE void set_narrow(lurcher_value *value, lurcher_value from) {
  set(value, from.bits, from.node, from.width);
}

static __attribute__((noinline)) void any_leaf(lurcher_value *value, struct trace_step step,
                                               const uint64_t *words) {
  uint32_t node = words[step.a];
  if (step.b == TRACE_NO_WORD) {
    *value = lurcher_unary(OP_ZEXT, lurcher_value_of(node), step.width);
  } else {
    lurcher_bits high = step.width > 64 ? words[step.more] : 0;
    *value = lurcher_attach(node, lurcher_concrete(step.width, high << 64 | words[step.b]));
  }
}

/* The value is not passed if the node is the recipe's only input, and so is symbolic. */
INLINE void leaf(lurcher_value *value, struct trace_step step, const uint64_t *words) {
  uint32_t node = words[step.a];
  const struct trace_node *known = node_at(node);
  uint64_t bits = step.b == TRACE_NO_WORD ? known->value : words[step.b] & low_bits(step.width);
  if (UNLIKELY(step.width > 64 || (node && (known->value != bits || known->width != step.width))))
    any_leaf(value, step, words);
  else
    set(value, bits, node, step.width);
}

static __attribute__((noinline)) void any_load(lurcher_value *value, struct trace_step step,
                                               const lurcher_value *address) {
  size_t size = (step.width + 7) / 8;
  if (address->node && step.b) {
    *value = lurcher_load_indexed(*address, size);
  } else {
    if (address->node) {
      lurcher_list_entries(*address, size, true);
      lurcher_access(*address, size, 0);
    } else {
      lurcher_notice(pointer(address), size, false);
    }
    *value = lurcher_load(pointer(address), size);
  }
  if (UNLIKELY(value->width != step.width))
    *value = lurcher_extract(*value, 0, step.width);
}

INLINE void load(lurcher_value *value, struct trace_step step, const lurcher_value *address) {
  uint64_t bits;
  uint32_t node;
  if (!address->node && lurcher_load_whole(pointer(address), step.width, &bits, &node))
    set(value, bits, node, step.width);
  else
    any_load(value, step, address);
}

static __attribute__((noinline)) void any_store(const lurcher_value *address,
                                                const lurcher_value *value) {
  size_t size = (value->width + 7) / 8;
  if (address->node)
    lurcher_access(*address, size, FLAG_WRITE);
  else
    lurcher_notice(pointer(address), size, true);
  if (UNLIKELY(value->width % 8))
    lurcher_store(pointer(address), lurcher_unary(OP_ZEXT, *value, 8 * size));
  else
    lurcher_store(pointer(address), *value);
}

INLINE void store(const lurcher_value *address, const lurcher_value *value) {
  if (address->node ||
      !lurcher_store_whole(pointer(address), value->width, value->bits, value->node))
    any_store(address, value);
}

static void check(struct trace_step step, const lurcher_value *r) {
  uint32_t left = lurcher_operand(r[step.more & 0xff]),
           right = lurcher_operand(r[step.more >> 8 & 0xff]);
  if (left && right)
    lurcher_event(EVENT_CHECK, step.more >> 24 | (r[step.a].bits ? FLAG_TRUE : 0), r[step.b].bits,
                  r[step.a].node, left, right, r[step.more >> 16 & 0xff].node);
}

INLINE void branch(struct trace_step step, const lurcher_value *r) {
  if (r[step.a].node && r[step.a].bits != r[step.b].bits)
    lurcher_loss(LOSS_MISMATCH);
  else if (r[step.a].node)
    lurcher_event(EVENT_BRANCH, r[step.a].bits ? FLAG_TRUE : 0, step.more, r[step.a].node, 0, 0, 0);
}

/* The rarer steps that yield no value. */
static __attribute__((noinline)) void act(struct trace_step step, const lurcher_value *r) {
  const lurcher_value *a = &r[step.a], *b = &r[step.b];
  uint8_t c = step.more;
  switch (step.op) {
  case STEP_ACCESS:
    if (a->node && !(step.b & FLAG_WRITE))
      lurcher_list_entries(*a, step.more, false);
    if (a->node)
      lurcher_access(*a, step.more, step.b);
    break;
  case STEP_RANGE:
    if (a->node && !b->node && !(c & FLAG_WRITE))
      lurcher_list_entries(*a, b->bits, false);
    lurcher_range(*a, *b, c & FLAG_WRITE);
    break;
  case STEP_COPY:
    lurcher_notice(pointer(a), r[c].bits, true);
    lurcher_notice(pointer(b), r[c].bits, false);
    lurcher_copy(pointer(a), pointer(b), r[c].bits);
    break;
  case STEP_FILL:
    if (!b->node)
      lurcher_notice(pointer(a), r[c].bits, true);
    lurcher_fill(pointer(a), *b, r[c].bits);
    break;
  case STEP_PIN:
    lurcher_pin(*a);
    /* fall through */
  case STEP_LOSS:
    if (a->node)
      lurcher_loss(step.more);
    break;
  case STEP_ALLOC:
    lurcher_allocation(*a);
    break;
  case STEP_LOSS_AT:
    if (lurcher_any_symbolic(pointer(a), 1))
      lurcher_loss(step.more);
    break;
  case STEP_CALL:
    lurcher_address_slots(a->bits, step.more);
    break;
  case STEP_RETURN:
    lurcher_address_slots(a->bits | RETURNING, step.more);
    break;
  case STEP_SLOT:
    lurcher_fill_slot(c, a->node, step.more >> 16);
    break;
  case STEP_SLOT_BYVAL:
    lurcher_fill_byval_slot(c, pointer(a), b->bits, step.more >> 16);
    break;
  case STEP_BYVAL:
    lurcher_receive_byval(c, pointer(a), b->bits);
    break;
  case STEP_VARIADIC:
    lurcher_receive_variadic(pointer(a));
    break;
  case STEP_FRAME:
    lurcher_clear_dead_stack(a->bits);
    break;
  }
}

/* Each common operator gets code of its own, for operands of up to 64 bits. */
#define BINARY(op)                                                                                 \
  case op:                                                                                         \
    if (UNLIKELY(a->width > 64))                                                                   \
      goto any_binary;                                                                             \
    set_narrow(&r[i], binary(op, narrow(a), narrow_right(step, r)));                               \
    break

#define EXTEND(op)                                                                                 \
  case op:                                                                                         \
    if (UNLIKELY(step.width > 64))                                                                 \
      goto any_unary;                                                                              \
    set_narrow(&r[i], unary(op, narrow(a), step.width));                                           \
    break

/* The result is the node of the last step that yields a value. */
INLINE uint32_t run(const struct trace_recipe *recipe, const uint64_t *words) {
  unsigned count = recipe->count, last = 0;
  lurcher_value r[count];
  for (unsigned i = 0; i < count; i++) {
    struct trace_step step = recipe->steps[i];
    const lurcher_value *a = r + step.a;
    switch (step.op) {
      BINARY(OP_ADD);
      BINARY(OP_SUB);
      BINARY(OP_MUL);
      BINARY(OP_AND);
      BINARY(OP_OR);
      BINARY(OP_XOR);
      BINARY(OP_SHL);
      BINARY(OP_LSHR);
      BINARY(OP_ASHR);
      BINARY(OP_EQ);
      BINARY(OP_NE);
      BINARY(OP_ULT);
      BINARY(OP_ULE);
      BINARY(OP_SLT);
      BINARY(OP_SLE);
      BINARY(OP_UADDO);
      BINARY(OP_SADDO);
      BINARY(OP_SSUBO);
      EXTEND(OP_ZEXT);
      EXTEND(OP_SEXT);
    case STEP_CONST:
      set(&r[i], (int64_t)(int32_t)step.more & low_bits(step.width), 0, step.width);
      break;
    case STEP_LITERAL: {
      uint64_t literal;
      memcpy(&literal, &recipe->steps[i + 1], sizeof literal);
      r[i++] = lurcher_concrete(step.width, literal);
      continue;
    }
    case STEP_WORD:
      set(&r[i], words[step.a] & low_bits(step.width), 0, step.width);
      break;
    case STEP_LEAF:
      leaf(&r[i], step, words);
      break;
    case STEP_LOAD:
      load(&r[i], step, a);
      break;
    case OP_ITE:
      r[i] = lurcher_ite(*a, r[step.b], r[step.more]);
      break;
    case OP_EXTRACT:
      r[i] = lurcher_extract(*a, step.more, step.width);
      break;
    case OP_POPCOUNT ... OP_FPTOUI:
    any_unary:
      r[i] = lurcher_unary(step.op, *a, step.width);
      break;
    case OP_CONCAT:
    case OP_UDIV ... OP_SREM:
    case OP_FADD ... OP_FDIV:
    case OP_UMULO ... OP_FUNORDERED:
    any_binary:
      r[i] = lurcher_binary(step.op, *a,
                            step.b == TRACE_IMMEDIATE ? narrow_right(step, r) : r[step.b]);
      break;
    case STEP_STORE:
      store(a, &r[step.b]);
      continue;
    case STEP_BRANCH:
      branch(step, r);
      continue;
    case STEP_CHECK:
      if (a->node)
        check(step, r);
      continue;
    case STEP_ENTER:
    case STEP_RESULT:
      lurcher_claim_slots(r[step.a].bits | (step.op == STEP_RESULT ? RETURNING : 0), step.more);
      r[i].node = __lurcher_thread.slots[0];
      break;
    default:
      act(step, r);
      continue;
    }
    last = i;
  }
  return r[last].node;
}

static __attribute__((noinline)) uint32_t follow(const struct trace_recipe *recipe,
                                                 const uint64_t *words, struct lurcher_heat *heat) {
  /* A signal handler may interrupt another recipe. */
  const struct trace_recipe *outer = lurcher_recipe;
  lurcher_recipe = recipe;
  uint32_t work = lurcher_memory.work, node = run(recipe, words);
  /* Code that only moves values makes nothing, and so never gets hot. */
  if (heat)
    heat->spent += work != lurcher_memory.work;
  lurcher_recipe = outer;
  return node;
}

__attribute__((used)) uint32_t lurcher_follow(uint32_t index, const uint64_t *words) {
  const struct trace_recipe *recipe = (const void *)&__lurcher_recipes[index];
  if (recipe->flags & RECIPE_UNBOUNDED)
    return follow(recipe, words, NULL);
  uint64_t code = (uint64_t)index << 8 | (recipe->flags & RECIPE_SIDED ? words[0] & 1 : 0);
  struct lurcher_heat *heat = lurcher_heat_of(code, lurcher_frames(recipe));
  if (!heat || !lurcher_is_hot(heat, recipe))
    return follow(recipe, words, heat);
  unsigned stored = recipe->flags >> RECIPE_STORED_SHIFT;
  if (stored && !lurcher_store_whole((void *)words[0], 8 * stored, 0, 0))
    lurcher_clear((void *)words[0], stored);
  return 0;
}
