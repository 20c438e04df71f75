/* The one slow path of instrumented code: following a recipe. */
#include <string.h>

#include "trace/core.h"

extern const uint64_t __lurcher_recipes[];

THREAD_LOCAL const struct trace_recipe *lurcher_recipe;

/* __lurcher_follow(recipe, words...) has the convention preserve_most, so that
 * the code around a call keeps its registers. The saved registers, the return
 * address and the arguments on the stack make one array of words. It is written
 * by hand because clang 16 restores the register that holds the result. */
#define PUSH(name) "push %" name "\n.cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" name "\n.cfi_adjust_cfa_offset -8\n"
// clang-format off
__asm__(".text\n.p2align 4\n.globl __lurcher_follow\n.type __lurcher_follow, @function\n"
        "__lurcher_follow:\n.cfi_startproc\n"
        PUSH("r9") PUSH("r8") PUSH("rcx") PUSH("rdx") PUSH("rsi")
        "mov %rsp, %rsi\n"
        PUSH("rdi") PUSH("r10")
        "call lurcher_follow\n"
        POP("r10") POP("rdi") POP("rsi") POP("rdx") POP("rcx") POP("r8") POP("r9")
        "ret\n.cfi_endproc\n.size __lurcher_follow, . - __lurcher_follow\n");
// clang-format on

static inline void *pointer(const lurcher_value *value) { return (void *)(uintptr_t)value->bits; }

static inline lurcher_value leaf(struct trace_step step, const uint64_t *words, bool muted) {
  uint32_t node = words[step.a];
  if (step.b == TRACE_NO_WORD) {
    /* The recipe's only input is symbolic, so its value was not passed. */
    lurcher_value value = lurcher_value_of(node);
    return LIKELY(value.width == step.width) ? value : lurcher_unary(OP_ZEXT, value, step.width);
  }
  lurcher_bits bits = words[step.b];
  if (UNLIKELY(step.width > 64))
    bits |= (lurcher_bits)words[step.more] << 64;
  lurcher_value value = lurcher_concrete(step.width, bits);
  if (!node || muted)
    return value;
  const struct trace_node *known = &lurcher_memory.nodes[node];
  if (UNLIKELY(known->value != value.bits || known->width != step.width))
    return lurcher_attach(node, value);
  value.node = node;
  return value;
}

static inline lurcher_value load(struct trace_step step, const lurcher_value *address, bool muted) {
  size_t size = (step.width + 7) / 8;
  lurcher_value value = {0, 0, 8 * size};
  if (muted) {
    memcpy(&value.bits, pointer(address), size);
  } else if (address->node && step.b) {
    value = lurcher_load_indexed(*address, size);
  } else {
    if (address->node)
      lurcher_access(*address, size, 0);
    value = lurcher_load(pointer(address), size);
  }
  return LIKELY(value.width == step.width) ? value : lurcher_extract(value, 0, step.width);
}

static inline void store(const lurcher_value *address, lurcher_value value) {
  if (UNLIKELY(value.width % 8))
    value = lurcher_unary(OP_ZEXT, value, (value.width + 7) & ~7u);
  if (address->node)
    lurcher_access(*address, value.width / 8, FLAG_WRITE);
  lurcher_store(pointer(address), value);
}

static void check(struct trace_step step, const lurcher_value *r) {
  uint32_t left = lurcher_operand(r[step.more & 0xff]),
           right = lurcher_operand(r[step.more >> 8 & 0xff]);
  if (left && right)
    lurcher_event(EVENT_CHECK, step.more >> 24, r[step.b].bits, r[step.a].node, left, right,
                  r[step.more >> 16 & 0xff].node);
}

/* The steps that yield no value. */
static void act(struct trace_step step, const lurcher_value *r) {
  const lurcher_value *a = &r[step.a], *b = &r[step.b];
  uint8_t c = step.more;
  switch (step.op) {
  case STEP_STORE:
    store(a, *b);
    break;
  case STEP_ACCESS:
    if (a->node)
      lurcher_access(*a, step.more, step.b);
    break;
  case STEP_RANGE:
    lurcher_range(*a, *b, c & FLAG_WRITE);
    break;
  case STEP_COPY:
    lurcher_copy(pointer(a), pointer(b), r[c].bits);
    break;
  case STEP_FILL:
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
  case STEP_BRANCH:
    if (a->node && a->bits != b->bits)
      lurcher_loss(LOSS_MISMATCH);
    else if (a->node)
      lurcher_event(EVENT_BRANCH, 0, step.more, a->node, 0, 0, 0);
    break;
  case STEP_CHECK:
    if (a->node)
      check(step, r);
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

/* A muted recipe treats all its inputs as concrete. The result is the node of
 * the last step that yields a value. */
static inline uint32_t run(const struct trace_recipe *recipe, const uint64_t *words, bool muted) {
  unsigned count = recipe->count, last = 0;
  lurcher_value r[count];
  for (unsigned i = 0; i < count; i++) {
    struct trace_step step = recipe->steps[i];
    switch (step.op) {
    case STEP_CONST:
      r[i] = lurcher_concrete(step.width, (__int128)(int32_t)step.more);
      break;
    case STEP_LITERAL: {
      uint64_t literal;
      memcpy(&literal, &recipe->steps[i + 1], sizeof literal);
      r[i++] = lurcher_concrete(step.width, literal);
      continue;
    }
    case STEP_WORD:
      r[i] = lurcher_concrete(step.width, words[step.a]);
      break;
    case STEP_LEAF:
      r[i] = leaf(step, words, muted);
      break;
    case STEP_LOAD:
      r[i] = load(step, &r[step.a], muted);
      break;
    case OP_ITE:
      r[i] = lurcher_ite(r[step.a], r[step.b], r[step.more]);
      break;
    case OP_EXTRACT:
      r[i] = lurcher_extract(r[step.a], step.more, step.width);
      break;
    case OP_ZEXT ... OP_FPTOUI:
      r[i] = lurcher_unary(step.op, r[step.a], step.width);
      break;
    case OP_CONCAT ... OP_FUNORDERED:
      r[i] = lurcher_binary(step.op, r[step.a], r[step.b]);
      break;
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

__attribute__((used)) uint32_t lurcher_follow(uint32_t index, const uint64_t *words) {
  const struct trace_recipe *recipe = (const void *)&__lurcher_recipes[index];
  /* A signal handler may interrupt another recipe. */
  const struct trace_recipe *outer = lurcher_recipe;
  lurcher_recipe = recipe;
  struct lurcher_heat *heat = NULL;
  if (!(recipe->flags & RECIPE_UNBOUNDED))
    heat = lurcher_heat_of((uint64_t)index << 8 | (recipe->flags & RECIPE_SIDED ? words[0] & 1 : 0),
                           lurcher_frames(recipe));
  bool hot = heat && lurcher_is_hot(heat);
  uint32_t work = lurcher_memory.work, node = 0;
  if (!hot || recipe->flags & RECIPE_WRITES)
    node = run(recipe, words, hot);
  /* Code that only moves values makes nothing, and so never gets hot. */
  if (heat && work != lurcher_memory.work)
    lurcher_warm(heat);
  lurcher_recipe = outer;
  return node;
}
