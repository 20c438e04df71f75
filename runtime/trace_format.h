/* The memory that the trace program writes and internal/trace reads, and the
 * recipes that internal/instrument/tracing writes and the runtime follows.
 * internal/program/wire mirrors this file; a test compares the two. */
#ifndef LURCHER_TRACE_FORMAT_H
#define LURCHER_TRACE_FORMAT_H

#include <stdint.h>

enum {
  TRACE_DESCRIPTOR = 196,
  TRACE_MAX_EVENTS = 1 << 22,
  TRACE_MAX_NODES = 1 << 24,
  TRACE_MAX_TABLE_BYTES = 1 << 26,
  TRACE_EVENTS_OFFSET = 64,
  TRACE_NODES_OFFSET = 129 << 20,
  TRACE_TABLES_OFFSET = 514 << 20,
  TRACE_MEMORY_SIZE = 578 << 20,
};

/* Operators of nodes. Floats are bit patterns of 32 or 64 bits, or long doubles. */
enum { TRACE_EXTENDED = 80 };
enum trace_op {
  OP_NONE,
  OP_CONST,   /* its own value */
  OP_INPUT,   /* width/8 input bytes, little-endian, from offset `rest` */
  OP_LENGTH,  /* the input's length */
  OP_CONTEXT, /* not a value: the call at site `rest`, made in context `a` */
  OP_LOOKUP,  /* entry `a` of the table at offset `rest`; count in the top half */
  OP_ITE,     /* a ? low half of `rest` : top half */
  OP_EXTRACT, /* bits of `a` from bit `rest` up */

  /* One operand. */
  OP_ZEXT,
  OP_SEXT,
  OP_POPCOUNT,
  OP_CLZ,
  OP_CTZ,
  OP_BSWAP,
  OP_BITREVERSE,
  OP_FSQRT,
  OP_FNEAREST,
  OP_FFLOOR,
  OP_FCEIL,
  OP_FTRUNC,
  OP_FCONVERT,
  OP_SITOFP,
  OP_UITOFP,
  OP_FPTOSI,
  OP_FPTOUI,

  /* Two operands. */
  OP_CONCAT, /* the left operand is the high part */
  OP_ADD,
  OP_SUB,
  OP_MUL,
  OP_UDIV,
  OP_SDIV,
  OP_UREM,
  OP_SREM,
  OP_AND,
  OP_OR,
  OP_XOR,
  OP_SHL,
  OP_LSHR,
  OP_ASHR,
  OP_FADD,
  OP_FSUB,
  OP_FMUL,
  OP_FDIV,

  /* Two operands and a result of one bit. */
  OP_EQ,
  OP_NE,
  OP_ULT,
  OP_ULE,
  OP_SLT,
  OP_SLE,
  OP_UADDO,
  OP_SADDO,
  OP_SSUBO,
  OP_UMULO,
  OP_SMULO,
  OP_FEQ,
  OP_FLT,
  OP_FLE,
  OP_FUNORDERED,

  OP_MASK = 63,
  /* With one of these bits, `a` is the symbolic operand of two and `rest` is
   * the other's value. With neither, `rest` is the right operand's node. */
  OP_LEFT_CONST = 64,
  OP_RIGHT_CONST = 128,
};

/* Node 0 is "concrete". Operands come before the node and are less deep. A
 * node wider than 64 bits keeps its top half in the next slot's `value`. */
struct trace_node {
  uint8_t op;
  uint8_t width;
  uint16_t depth;
  uint32_t a;
  uint64_t rest;
  uint64_t value; /* on this run */
};

enum trace_event_kind {
  EVENT_NONE,
  EVENT_BRANCH,  /* condition, or the value switched on */
  EVENT_CHECK,   /* failed, left, right, result */
  EVENT_ACCESS,  /* address, length, object's start, object's size */
  EVENT_COPY,    /* the same */
  EVENT_ALLOC,   /* size */
  EVENT_PIN,     /* value */
  EVENT_LOSS,    /* no nodes: the reason and a count */
  EVENT_LISTING, /* the address of the next read; the offset and count of entries, not nodes */
  EVENT_RANGE,   /* position or 0, length or 0, 0; the input's offset that they stand for */
};

enum trace_event_flag {
  FLAG_WRITE = 1,
  FLAG_LOOKUP = 2,      /* the address is free within its object, not pinned */
  FLAG_LEFT_SIGNED = 4, /* how a check's operands are extended to 64 bits */
  FLAG_RIGHT_SIGNED = 8,
  FLAG_TRUE = 16, /* the first operand of a branch or check was not 0 */
};

enum trace_loss {
  LOSS_UNINSTRUMENTED, /* passed to code without bitcode or model */
  LOSS_ASSEMBLY,
  LOSS_UNSUPPORTED, /* an operation or a type without an operator */
  LOSS_ADDRESS,     /* a symbolic address was pinned */
  LOSS_SIZE,        /* a symbolic length, size or other argument was pinned */
  LOSS_OVERWRITTEN, /* uninstrumented code changed symbolic memory */
  LOSS_HOT,
  LOSS_DEPTH,
  LOSS_FULL,
  LOSS_MISMATCH, /* a node's value differed from the program's */
  LOSS_MODEL,    /* a model met a case that it does not follow */
  LOSS_REASONS,
};

struct trace_event {
  uint8_t kind;
  uint8_t flags;
  uint16_t unused;
  uint32_t id; /* of the branch, check or site */
  uint32_t context;
  uint32_t operands[4];
  uint32_t run; /* written last: the event is whole if it equals the header's */
};

/* A listing, which lies with the tables, is an array of these. */
struct trace_entry {
  uint64_t address, value;
} __attribute__((packed));

enum trace_full { FULL_NODES = 1, FULL_EVENTS = 2 };

struct trace_header {
  /* Set by the reader before each run. */
  uint32_t run;
  uint32_t max_nodes;
  uint32_t max_events;
  uint32_t max_depth;
  /* Work is nodes and events. No code is hot before the free work is done; then
   * the limit on each piece is hot_limit * ample_work / (ample_work + work). */
  uint32_t free_work;
  uint32_t ample_work;
  uint32_t hot_limit;
  /* Advanced by the target; they may pass their limits. */
  uint32_t nodes;
  uint32_t events;
  uint32_t table_bytes;
  uint32_t full;
  uint32_t input_bytes; /* how many were read */
};

enum { TRACE_SLOTS = 64, TRACE_FRAMES = 256, TRACE_MAX_STEPS = 255, TRACE_NO_WORD = 255 };

/* The thread-local state that instrumented code uses directly. */
struct trace_thread {
  /* The function whose arguments or result the slots hold, or 0. */
  uint64_t addressee;
  /* No stack memory below this address is symbolic. */
  uint64_t stack_floor;
  uint32_t depth;
  /* Set before a musttail call: the result comes from another function. */
  uint32_t forwarded;
  uint32_t slots[TRACE_SLOTS];
  uint32_t sites[TRACE_FRAMES]; /* of the calls in progress */
};

/* A recipe repeats a few instructions of the program on nodes. The program
 * calls it, with some words, only when one of its inputs is symbolic. Step i
 * fills register i. `a`, `b` and the bytes of `more` (c, d, e, f) name registers,
 * unless the step says otherwise. Operators are steps too. */
enum trace_step_op {
  STEP_CONST = 64, /* `more`, sign-extended */
  STEP_LITERAL,    /* the next step's 8 bytes */
  STEP_WORD,       /* word a */
  STEP_LEAF,       /* node in word a; value in word b, and in word c above 64 bits */
  STEP_LOAD,       /* from a; b is 1 if a table look-up is allowed */
  STEP_STORE,      /* b to a */
  STEP_ACCESS,     /* `more` bytes at a; b holds the flags */
  STEP_RANGE,      /* b bytes at a; c holds the flags */
  STEP_COPY,       /* c bytes from b to a */
  STEP_FILL,       /* c times b at a */
  STEP_PIN,        /* a, for the reason `more` */
  STEP_ALLOC,      /* a bytes */
  STEP_LOSS,       /* of a, for the reason `more` */
  STEP_LOSS_AT,    /* of the memory at a, likewise */
  STEP_BRANCH,     /* on a, which should equal b; the branch's id is `more` */
  STEP_CHECK,      /* a fails check b, with operands c and d and result e; f holds the flags */
  STEP_CALL,       /* addresses `more` empty slots to function a */
  STEP_RETURN,     /* likewise, from function a */
  STEP_SLOT,       /* puts a in slot c; a variadic argument's place is the top half of `more` */
  STEP_SLOT_BYVAL, /* likewise for the b bytes at a */
  STEP_ENTER,      /* claims `more` slots for function a, and yields the first */
  STEP_RESULT,     /* likewise, from function a */
  STEP_BYVAL,      /* gives the b bytes at a the shadow of slot c */
  STEP_VARIADIC,   /* puts the variadic arguments' shadow where va_list a finds them */
  STEP_FRAME,      /* a new frame lies below a */
};

/* As the `b` of a binary operator: the right operand is `more`, sign-extended. */
enum { TRACE_IMMEDIATE = 255 };

/* Places of variadic arguments: 0 for none, then offsets in these two areas. */
enum { PLACE_REGISTERS = 1, PLACE_STACK = 256 };

struct trace_step {
  uint8_t op, width, a, b;
  uint32_t more;
};

enum trace_recipe_flag {
  RECIPE_OWN_FRAME = 1, /* its function has raised the thread's depth */
  RECIPE_LIBRARY = 2,   /* it has no site: it counts as its caller's */
  RECIPE_SIDED = 4,     /* word 0 is a condition; each outcome has its own budget */
  RECIPE_UNBOUNDED = 8,
  /* The flags' top byte counts the bytes stored at word 0, which must lose their
   * nodes when the recipe is too hot to follow. */
  RECIPE_STORED_SHIFT = 8,
};

struct trace_recipe {
  uint32_t site;
  uint16_t flags;
  uint16_t count;
  struct trace_step steps[];
};

#endif
