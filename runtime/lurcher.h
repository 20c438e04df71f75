// The memory that a derived program shares with its driver, and the functions
// that the passes and the trace runtime rely on. internal/execute/memory.go
// mirrors the layout, and a test compares the two.
#ifndef LURCHER_H
#define LURCHER_H

#include "word.h"

#include <stddef.h>
#include <stdint.h>

enum {
  LURCHER_PROTOCOL = 5,
  LURCHER_TRACE_DESCRIPTOR = 196,
  LURCHER_SHARED_DESCRIPTOR = 197,

  LURCHER_PAGE = 4096,
  LURCHER_MAX_INPUT = 16 << 20,
  LURCHER_MAX_EDGES = 8 << 20,
  LURCHER_EXTRA_COUNTERS = 1 << 16, // the last of those
  LURCHER_MAX_CHECKS = 8 << 20,
  LURCHER_MAX_BATCH = 1024,
  LURCHER_MAX_HITS = 4096,
  LURCHER_MAX_FRAMES = 64,
  LURCHER_MAX_MODULES = 64,
  LURCHER_MAX_COMPARES = 16384,
  LURCHER_MAX_OPERAND = 32,
  LURCHER_MAX_CHILDREN = 64,
  LURCHER_MAX_SURVIVED = 256,
  LURCHER_MAX_SUSPICIONS = 32,
  LURCHER_SUSPICION_KEYS = 1 << 18,
  LURCHER_MAX_PASSED = 8,
  LURCHER_MAX_USES = 512,
  LURCHER_SITE_MARKS = 1 << 16,
  LURCHER_TEST_SITES = 1 << 18,
  LURCHER_SITES = LURCHER_TEST_SITES + (1 << 15), // the rest are calls of the C library
  LURCHER_MAX_READINGS = 4096,
  LURCHER_FAR = 1 << 30,
  LURCHER_HISTORY_HALF = 2 << 20,
  // The longest input, after the longest history.
  LURCHER_MAX_SEQUENCE = LURCHER_MAX_INPUT + 3 * LURCHER_HISTORY_HALF,
};

// How a run ended.
enum { LURCHER_EXITED, LURCHER_CRASHED, LURCHER_TIMED_OUT, LURCHER_OUT_OF_MEMORY };

// What was new in a run.
enum {
  LURCHER_NEW_EDGE = 1,
  LURCHER_NEW_COUNT = 2,
  LURCHER_NEW_FAILURE = 4,
  LURCHER_NEW_SUSPICION = 8,
  LURCHER_NEW_READING = 16
};

// What the fuzz program suspects a run of.
enum { LURCHER_BAD_ACCESS, LURCHER_LEAK, LURCHER_EXIT, LURCHER_OVERWRITE, LURCHER_HUGE_ALLOCATION };

// Options of a request.
enum {
  LURCHER_USE_FILE = 1,          // the program reads the input file
  LURCHER_USE_STDIN = 2,         // ... as its standard input
  LURCHER_FRESH = 4,             // each run gets a process that has run nothing
  LURCHER_REWIND = 8,            // a child may undo a run of main and do another
  LURCHER_COMPARE = 16,          // log the operands of comparisons
  LURCHER_KEEP_STDERR = 32,      // the driver reads standard error
  LURCHER_REPORT = 64,           // record stacks, and whether the input is read
  LURCHER_WHOLE_HISTORY = 128,   // replace a persistent child before its history overflows
  LURCHER_FORK_EARLY = 256,      // fork before the constructors, so that each child runs them
  LURCHER_WARM_UP = 512,         // a harness takes the first slot's input before its fork point
  LURCHER_FIND_LEAKS = 1024,     // the sanitize program ends the run with a leak check
  LURCHER_WATCH_INPUT = 2048,    // ... finds the code that changes a harness's input
  LURCHER_END_AT_HUGE = 4096,    // ... ends the run at a huge allocation
  LURCHER_SKIP_PREFIX = 1 << 20, // the fork point may move to the first use of the input
  LURCHER_PLAIN_HEAP = 1 << 14,  // a fresh child uses the C library's allocator, unchecked
  LURCHER_RECOVER = 1 << 15,     // the run goes on after an ASan report
};

// How the process of the latest run is used.
enum { LURCHER_FORKED, LURCHER_PERSISTENT, LURCHER_REWOUND };

// This aligns each integer to its size, so that the layout is the same for both word sizes.
#pragma ms_struct on

// One input in lurcher_shared.data. If capacity is not zero, the program's
// custom mutator first rewrites the input in place; or its cross-over does, if a
// donor follows that room.
struct lurcher_slot {
  uint32_t offset, size, capacity, seed;
  uint64_t donor_size;
  uint64_t path_hash, duration_ns; // set by the run
};

// The first failure of a check in a run.
struct lurcher_hit {
  uint64_t check, left, right;
};

// The key tells one suspicion from others. The context is its site with the calls that
// led there, whatever the object.
struct lurcher_suspicion {
  uint32_t kind, key;
  uint64_t context, site;
};

// A frame is a module's index in the top byte and an address in its file.
struct lurcher_stack {
  uint64_t depth;
  uint64_t frames[LURCHER_MAX_FRAMES];
};

// Where an object lives.
enum { LURCHER_NO_OBJECT, LURCHER_HEAP, LURCHER_STACK, LURCHER_GLOBAL };

// The block or variable that a fault misused.
struct lurcher_object {
  uint32_t region, line;
  int64_t size, offset;
  char name[256];
  struct lurcher_stack allocated, freed;
};

// An ASan report or a deadly signal. There is none if description is empty.
struct lurcher_fault {
  char description[64];
  uint64_t address, size;
  uint32_t write;
  uint32_t last_hit;  // 1 + the index of the hit that had just failed, or 0
  uint64_t hit_count; // at the time
  struct lurcher_stack stack;
  struct lurcher_object object;
};

// An error that does not end its run: a leak of count blocks, a huge allocation, or
// a change of a harness's input. The size is in bytes.
struct lurcher_survived {
  char description[24];
  uint64_t size, count;
  struct lurcher_stack stack;
};

// A use of an undefined value. Key and site are hashes, of the whole and of the calls that
// made the object. Position tells the bytes that one site has made apart.
struct lurcher_use {
  uint32_t key, site, position, input;
  char callee[48];
  struct lurcher_stack stack;
  struct lurcher_object object;
};

// What the uninit program records. The driver empties the list.
struct lurcher_uses {
  uint32_t count;
  struct lurcher_use list[LURCHER_MAX_USES];
  uint8_t overwritten[LURCHER_SITE_MARKS]; // the sites whose objects a library has written to
};

// The inputs that the persistent child has begun. Each is a 32-bit size and then
// its bytes; one that is larger than a half has only its size. When a half is
// full the other is overwritten.
struct lurcher_history {
  uint32_t half, used[2];
  uint8_t halves[2][LURCHER_HISTORY_HALF];
};

// The bits of a comparison's kind. CONSTANT describes the right operand.
enum { LURCHER_INTEGER = 1, LURCHER_ORDERED = 2, LURCHER_CONSTANT = 4 };

// The operands of one comparison: little-endian integers, or bytes in memory.
struct lurcher_compare {
  uint32_t side; // the edge that was not taken, or 0
  uint16_t kind;
  uint8_t left_size, right_size;
  uint8_t left[LURCHER_MAX_OPERAND], right[LURCHER_MAX_OPERAND];
};

// What an access must stay short of. A gauge is a site's number times LURCHER_BOUNDS, plus this.
enum { LURCHER_END, LURCHER_START, LURCHER_STACK_END, LURCHER_WRAP, LURCHER_BOUNDS };

// The nearest that a run came to a bound. left is -1 if it passed it.
struct lurcher_reading {
  uint32_t gauge;
  int32_t left;
  uint32_t offset, size; // of the access in its object, and of the object
};

struct lurcher_headroom {
  uint32_t arming; // 0 if runs are not measured; a new value has the tests chosen anew
  uint32_t focus;  // the site that never rests
  uint32_t count, unused;
  struct lurcher_reading readings[LURCHER_MAX_READINGS];
  uint32_t nearest[LURCHER_SITES * LURCHER_BOUNDS]; // LURCHER_FAR less the headroom to beat
  uint8_t resting[LURCHER_SITES];
};

// The driver fills in a request and then increments request. The program runs
// the slots from cursor up to end, stops early at a run that is new or did not
// exit, and sets reply to request. Both words are futexes. While they differ
// the memory belongs to the program, otherwise to the driver.
struct lurcher_control {
  uint32_t request, reply;
  uint32_t protocol, edge_count, check_count; // the reply to the first request
  uint32_t welcomed;                          // a futex, set by the driver after that reply

  uint32_t options, cursor, end;
  uint64_t timeout_ns, memory_limit, allocation_limit;

  uint64_t serial;  // runs begun
  uint64_t started; // CLOCK_MONOTONIC at the start of the run; 0 between runs
  uint32_t dirty;   // the counters and hits still hold an earlier run
  uint32_t retire;  // the child should make way for a new one
  uint32_t mode;
  uint32_t refused; // 1 + the system call that a child could not undo, or 0
  uint64_t refusals;
  uint32_t refusing; // the input was refused, so its next child must not rewind
  uint32_t parking;  // the child stops so that a fresh one can run
  uint64_t inode;    // of the input file that the server has open
  uint64_t handled;  // a bit for each signal whose action a rewound run has set
  uint64_t overdue;  // the serial of the last run that passed its time-out

  // A fresh child runs this many inputs, laid out as in the history.
  uint32_t sequence_length, sequence_index;

  uint32_t needs_early_fork; // the program has threads or forked helpers at its fork point
  uint32_t starting;         // a child that was forked early is on its way to the fork point
  uint32_t loops;            // the program is a harness, or has reached __AFL_LOOP
  uint32_t input_read;
  uint32_t awaiting; // the child waits for its other threads, which costs the run no time
  // The time charged to this run, and the most charged to one since the driver cleared it.
  uint64_t spent_ns, most_spent_ns;
  uint64_t prefix_ns; // from the start of main to a fork point that has moved, or 0

  // Any process of a run may set these, however the run's own process then ends.
  uint32_t fatal;          // the signal of the run's first failure, or 0
  uint32_t handlers;       // the program's handlers of deadly signals that have not returned
  uint32_t handled_signal; // the signal of the first of those
  uint32_t resumes;        // such a handler has returned in some run
  uint32_t child_crashed;  // a process that the run forked has recorded its failure

  // The processes that the run has forked, and the time lost in waiting for such.
  uint32_t forks, child_count;
  int32_t children[LURCHER_MAX_CHILDREN];
  uint64_t wasted_until;

  uint32_t survived_count, leak_check_failed;
  uint64_t leak_check_ns;
  // The persistent child has jumped out of an exit, so a failure counts only in a new one.
  uint64_t doubtful;
  uint32_t rejected, extra_count; // the harness returned -1; its extra counters

  uint32_t status, code; // code is the exit status or the signal
  uint32_t novelty, hit_count, compare_count, module_count;
  uint32_t suspicion_count, passed_count;
  uint32_t error; // errno of a failure in the server itself
  char failed_step[60];
};

// Most of this is never touched, and so takes no memory.
struct lurcher_shared {
  uint8_t counters[LURCHER_MAX_EDGES]; // mapped over __lurcher_map too
  uint8_t seen[LURCHER_MAX_EDGES];     // one bit for each bucket of counts
  uint8_t failed[LURCHER_MAX_CHECKS];  // set for the checks in hits
  uint8_t seen_failed[LURCHER_MAX_CHECKS];
  uint8_t data[LURCHER_MAX_INPUT + LURCHER_MAX_SEQUENCE]; // a batch, then a sequence
  struct lurcher_control control;
  struct lurcher_slot slots[LURCHER_MAX_BATCH + 1];
  struct lurcher_suspicion suspicions[LURCHER_MAX_SUSPICIONS];
  uint8_t known_suspicions[LURCHER_SUSPICION_KEYS];
  struct lurcher_hit hits[LURCHER_MAX_HITS];
  struct lurcher_stack hit_stacks[LURCHER_MAX_HITS];
  struct lurcher_fault fault;
  struct lurcher_survived survived[LURCHER_MAX_SURVIVED];
  struct lurcher_fault passed[LURCHER_MAX_PASSED]; // those that the run recovered from
  struct lurcher_stack interrupted;                // where a run was when it met a limit
  char modules[LURCHER_MAX_MODULES][1024];
  struct lurcher_compare compares[LURCHER_MAX_COMPARES];
  struct lurcher_headroom headroom;
  struct lurcher_history history;
  struct lurcher_uses uses;
};

#pragma ms_struct off

// Defined by the passes. Only the fuzz program has the map.
extern uint8_t __lurcher_map[];
extern const uint32_t __lurcher_edge_count, __lurcher_check_count;

// The fork point. Under a driver it returns once for each run; without one, or
// when called again, it does nothing.
void __lurcher_start(void);

// The start of main passes its argv and then its argc through these. With @options
// the first is the fork point, and they give the arguments of each run.
char **__lurcher_argv(char **argv);
int __lurcher_argc(int argc);

// The file that holds the input, or NULL. A program may delete it, so its
// identity can change from run to run.
const char *__lurcher_input_path(void);

// Defined by the fuzz and the sanitize runtime.
RARE_CALL void __lurcher_check_failed(uint32_t check, uint64_t left, uint64_t right);

// Defined by the trace runtime: called in each new child once the input is in
// place, and just before LLVMFuzzerTestOneInput.
void __lurcher_trace_begin(void);
void __lurcher_trace_buffer(const uint8_t *data, size_t size);
// Hears of each word of the options, which is a copy of the original bytes.
void __lurcher_trace_option(const char *word, const uint8_t *original, uint32_t offset,
                            size_t size);

#endif
