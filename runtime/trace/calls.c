/* Nodes of arguments and results. They travel in thread-local slots, addressed
 * to one function, and only when one of them is symbolic. Uninstrumented code
 * between two traced functions therefore never hands on a stale node. */
#include <string.h>

#include "trace/core.h"

THREAD_LOCAL struct trace_thread __lurcher_thread = {.stack_floor = UINT64_MAX};

/* What the slots' sender adds to them. */
static THREAD_LOCAL struct {
  uint32_t site;
  unsigned count;
  struct {
    const void *byval;
    uint32_t size;
    uint32_t place;
  } slots[TRACE_SLOTS];
} sent;

void lurcher_address_slots(uint64_t addressee, unsigned count) {
  __lurcher_thread.addressee = addressee;
  sent.site = lurcher_site();
  sent.count = count;
  for (unsigned i = 0; i < count; i++)
    lurcher_fill_slot(i, 0, 0);
}

void lurcher_fill_slot(unsigned slot, uint32_t node, unsigned place) {
  __lurcher_thread.slots[slot] = node;
  sent.slots[slot].byval = NULL;
  sent.slots[slot].place = place;
}

void lurcher_fill_byval_slot(unsigned slot, const void *address, size_t size, unsigned place) {
  sent.slots[slot].byval = address;
  sent.slots[slot].size = size;
  sent.slots[slot].place = place;
}

static bool any_sent(void) {
  for (unsigned i = 0; i < sent.count; i++)
    if (__lurcher_thread.slots[i] ||
        (sent.slots[i].byval && lurcher_any_symbolic(sent.slots[i].byval, sent.slots[i].size)))
      return true;
  return false;
}

/* Afterwards the first `count` slots hold what was sent to the addressee, or 0. */
bool lurcher_claim_slots(uint64_t addressee, unsigned count) {
  struct trace_thread *thread = &__lurcher_thread;
  bool mine = thread->addressee == addressee;
  if (addressee & RETURNING) {
    mine |= thread->forwarded && thread->addressee & RETURNING;
    thread->forwarded = 0;
  }
  if (!mine) {
    if (thread->addressee && !(thread->addressee & RETURNING) && any_sent())
      lurcher_loss_at(LOSS_UNINSTRUMENTED, sent.site);
    sent.count = 0;
  }
  thread->addressee = 0;
  for (unsigned i = sent.count; i < count; i++)
    lurcher_fill_slot(i, 0, 0);
  return mine;
}

void lurcher_receive_byval(unsigned slot, void *address, size_t size) {
  if (slot < sent.count && sent.slots[slot].byval && sent.slots[slot].size == size)
    lurcher_copy(address, sent.slots[slot].byval, size);
  else
    lurcher_clear(address, size);
}

void lurcher_receive_variadic(const void *list) {
  const struct variadic_state *areas = list;
  /* Arguments on the stack lie in the caller's frame, which its next call reuses. */
  static THREAD_LOCAL char *marked, *marked_end;
  if (marked && marked <= areas->on_stack) {
    lurcher_clear(marked, marked_end - marked);
    marked = NULL;
  }
  for (unsigned i = 0; i < sent.count; i++) {
    unsigned place = sent.slots[i].place;
    if (!place)
      continue;
    char *at = place >= PLACE_STACK ? areas->on_stack + (place - PLACE_STACK)
                                    : areas->saved_registers + (place - PLACE_REGISTERS);
    if (place >= PLACE_STACK) {
      marked = areas->on_stack;
      marked_end = at + (sent.slots[i].byval ? sent.slots[i].size : sizeof(uint64_t));
    }
    if (sent.slots[i].byval) {
      lurcher_copy(at, sent.slots[i].byval, sent.slots[i].size);
    } else if (__lurcher_thread.slots[i]) {
      lurcher_value value = lurcher_value_of(__lurcher_thread.slots[i]);
      lurcher_store(at, lurcher_unary(OP_ZEXT, value, (value.width + 7) & ~7u));
    }
  }
}

bool lurcher_enter(const void *self) {
  if (LIKELY(!__lurcher_thread.addressee)) {
    sent.count = 0;
    return false;
  }
  return lurcher_claim_slots((uintptr_t)self, 0) && any_sent();
}

lurcher_value lurcher_argument(unsigned index, unsigned width, uint64_t bits) {
  return lurcher_attach(index < sent.count ? __lurcher_thread.slots[index] : 0,
                        lurcher_concrete(width, bits));
}

void lurcher_return(const void *self, lurcher_value result) {
  __lurcher_thread.addressee = 0;
  if (result.node) {
    lurcher_address_slots((uintptr_t)self | RETURNING, 1);
    __lurcher_thread.slots[0] = result.node;
  }
}

void lurcher_pass(const void *callee, const lurcher_value *arguments, unsigned count) {
  lurcher_address_slots((uintptr_t)callee, count);
  for (unsigned i = 0; i < count; i++)
    __lurcher_thread.slots[i] = arguments[i].node;
}

lurcher_value lurcher_result(const void *callee, unsigned width, uint64_t bits) {
  lurcher_claim_slots((uintptr_t)callee | RETURNING, 1);
  return lurcher_attach(__lurcher_thread.slots[0], lurcher_concrete(width, bits));
}
