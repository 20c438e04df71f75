// Comparison feedback. The pass leaves a one-byte nop before each comparison and
// a table that tells which registers hold its operands. To log a run, a
// child turns the nops of the comparisons with an unseen side into breakpoints.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

// Mirrored by internal/instrument/compare.go. A switch has one for each case.
struct probe {
  int32_t place; // of the nop, relative to this field
  uint32_t sides[2];
  uint8_t kind, size; // size is an integer's, or else one of the values below
  // The encodings of "mov left, right" and "mov length, length". The second holds the upper
  // halves of integers that take two registers.
  uint8_t operands[3], length[3];
  uint64_t constant;
} __attribute__((packed));

enum { MEMORY, STRING, BOUNDED_STRING };
enum { NOP = 0x90, BREAKPOINT = 0xcc, MAX_TRAPS = 24, MAX_SWITCH_TRAPS = 4 };

__attribute__((weak)) extern const struct probe __start_lurcher_probes[], __stop_lurcher_probes[];

// An open-addressed table from a breakpoint to its first probe.
struct breakpoint {
  const struct probe *probe;
  uint32_t traps;
  uint64_t last; // a digest of the operands at the last trap
};
static struct breakpoint *breakpoints;
static size_t capacity;

static uint8_t *place_of(const struct probe *probe) {
  return (uint8_t *)((uintptr_t)probe + (uintptr_t)(intptr_t)probe->place);
}

static struct breakpoint *find(const uint8_t *place) {
  size_t i = (uintptr_t)place * 2654435761u % capacity;
  while (breakpoints[i].probe && place_of(breakpoints[i].probe) != place)
    i = (i + 1) % capacity;
  return &breakpoints[i];
}

// Returns a side that no input has taken, 0 if the sides are unknown, or -1.
static int64_t open_side(const struct probe *probe) {
  for (int i = 0; i < 2; i++)
    if (probe->sides[i] && !__lurcher_shared->seen[probe->sides[i]])
      return probe->sides[i];
  return probe->sides[0] || probe->sides[1] ? -1 : 0;
}

// A breakpoint costs a copy of its page, so code that no input reaches gets none.
static bool may_be_reached(const struct probe *probe) {
  const uint8_t *seen = __lurcher_shared->seen;
  return !probe->sides[0] || !probe->sides[1] || seen[probe->sides[0]] || seen[probe->sides[1]];
}

// Reads the source or the destination register of an encoded move.
static uint64_t operand(const greg_t *registers, const uint8_t move[3], bool source) {
  static const uint8_t places[16] = {ENCODED_REGISTERS};
  int number =
      source ? (move[0] & 4) << 1 | (move[2] >> 3 & 7) : (move[0] & 1) << 3 | (move[2] & 7);
  return (uintptr_t)registers[places[number]];
}

static uint8_t copy_operand(uint8_t *to, uint64_t from, size_t limit, bool is_string) {
  const volatile uint8_t *bytes = (const uint8_t *)(uintptr_t)from;
  uint8_t size = 0;
  for (; size < limit && size < LURCHER_MAX_OPERAND && (!is_string || bytes[size]); size++)
    to[size] = bytes[size];
  return size;
}

static struct lurcher_compare read_operands(const struct probe *probe, const greg_t *registers) {
  struct lurcher_compare compare = {.kind = probe->kind};
  uint64_t left = operand(registers, probe->operands, true);
  uint64_t right = operand(registers, probe->operands, false);
  if (probe->kind & LURCHER_INTEGER) {
    if (probe->size > sizeof(greg_t)) {
      left |= operand(registers, probe->length, true) << 32;
      right |= operand(registers, probe->length, false) << 32;
    }
    if (probe->kind & LURCHER_CONSTANT)
      right = probe->constant;
    compare.left_size = copy_operand(compare.left, (uintptr_t)&left, probe->size, false);
    compare.right_size = copy_operand(compare.right, (uintptr_t)&right, probe->size, false);
  } else {
    size_t limit = probe->size == STRING ? SIZE_MAX : operand(registers, probe->length, true);
    compare.left_size = copy_operand(compare.left, left, limit, probe->size != MEMORY);
    compare.right_size = copy_operand(compare.right, right, limit, probe->size != MEMORY);
  }
  return compare;
}

static uint64_t digest(const struct lurcher_compare *compare) {
  uint64_t hash = 1;
  for (int i = 0; i < LURCHER_MAX_OPERAND; i++)
    hash = (hash ^ compare->left[i] ^ (uint64_t)compare->right[i] << 8) * 0x100000001b3;
  return hash;
}

static void record(const struct probe *probe, const greg_t *registers) {
  int64_t side = open_side(probe);
  if (side < 0)
    return;
  uint32_t index =
      __atomic_fetch_add(&__lurcher_shared->control.compare_count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_COMPARES)
    return;
  __lurcher_shared->compares[index] = read_operands(probe, registers);
  __lurcher_shared->compares[index].side = (uint32_t)side;
}

static void on_breakpoint(int number, siginfo_t *info, void *context) {
  const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  uint8_t *place = (uint8_t *)registers[REG_IP] - 1;
  struct breakpoint *breakpoint = find(place);
  if (!breakpoint->probe) { // the program's own
    __lurcher_on_deadly_signal(number, info, context);
    return;
  }
  struct lurcher_compare first = read_operands(breakpoint->probe, registers);
  bool repeated = breakpoint->last == digest(&first);
  breakpoint->last = digest(&first);
  const struct probe *probe = breakpoint->probe;
  for (; !repeated && probe < __stop_lurcher_probes && place_of(probe) == place; probe++)
    record(probe, registers);
  if (++breakpoint->traps >= (probe - breakpoint->probe > 8 ? MAX_SWITCH_TRAPS : MAX_TRAPS))
    *place = NOP;
}

void __lurcher_log_compares(void) {
  uintptr_t low = UINTPTR_MAX, high = 0;
  for (const struct probe *probe = __start_lurcher_probes; probe < __stop_lurcher_probes; probe++) {
    uintptr_t place = (uintptr_t)place_of(probe);
    low = place < low ? place : low;
    high = place > high ? place : high;
  }
  low &= ~(uintptr_t)(LURCHER_PAGE - 1);
  capacity = 2 * (size_t)(__stop_lurcher_probes - __start_lurcher_probes) + 1;
  if (!breakpoints)
    breakpoints = reserve(capacity * sizeof *breakpoints);
  // Where code may not be written, the run goes ahead and logs nothing.
  if (!high || !breakpoints ||
      SYS(SYS_mprotect, low, high + 1 - low, PROT_READ | PROT_WRITE | PROT_EXEC) < 0)
    return;
  __sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO},
              NULL);
  for (const struct probe *probe = __start_lurcher_probes; probe < __stop_lurcher_probes; probe++) {
    uint8_t *place = place_of(probe);
    if (open_side(probe) >= 0 && may_be_reached(probe) && *place == NOP) {
      *find(place) = (struct breakpoint){.probe = probe};
      *place = BREAKPOINT;
    }
  }
}

// The table and the handler stay, since another thread may have met a breakpoint just now.
void __lurcher_stop_logging_compares(void) {
  for (size_t i = 0; breakpoints && i < capacity; i++)
    if (breakpoints[i].probe)
      *place_of(breakpoints[i].probe) = NOP;
}
