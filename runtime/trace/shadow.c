/* Shadow memory. Each byte has a mark, which is all that instrumented code
 * reads, and a cell, which has a meaning only under a mark that is not 0:
 *
 *   mark 1 + i       byte i of a node   cell = node << 8 | the byte's value
 *   mark MARK_INPUT  an input byte      cell = offset << 8 | the byte's value
 *   mark MARK_WATCH  a concrete byte whose next access is recorded; no cell
 *
 * So storing a value or reading the input makes no nodes, and a byte that
 * uninstrumented code has changed is recognised. Zero is never written over
 * zero: shadow that is only read takes no memory. */
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>

#include "trace/core.h"

enum { MARK_WATCH = 0x40, MARK_INPUT = 0x80 };
enum { MAX_OFFSET = 1 << 24, PAGE = 1 << 12, PAGES = 1 << 14 };

/* Whether a page, or another with the same low bits, has ever had a mark. */
static bool used[PAGES];

static inline uint8_t *marks_of(const void *address) {
  return (uint8_t *)(((uintptr_t)address & MARK_MASK) + MARK_OFFSET);
}

static inline uint32_t *cells_of(const void *address) {
  return (uint32_t *)CELLS_START + ((uintptr_t)address & CELL_MASK);
}

bool lurcher_map_shadow(void) {
  void *start = (void *)MARKS_START;
  size_t size = CELLS_END - MARKS_START;
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  if (mmap(start, size, PROT_READ | PROT_WRITE, flags, -1, 0) != start)
    return false;
  madvise(start, size, MADV_NOHUGEPAGE);
  madvise(start, size, MADV_DONTDUMP);
  return true;
}

/* Call it before marking a range that is not empty. */
static inline void note_marks(const void *address, size_t size) {
  uintptr_t start = (uintptr_t)address;
  for (uintptr_t page = start / PAGE; page <= (start + size - 1) / PAGE; page++)
    used[page % PAGES] = true;
  if (start < __lurcher_thread.stack_floor && start > (uintptr_t)__builtin_frame_address(0))
    __lurcher_thread.stack_floor = start;
}

/* The marks of a range, joined by OR. */
static inline uint8_t join_marks(const uint8_t *marks, size_t size) {
  uint64_t any = 0, word;
  size_t at = 0;
  for (; at + 8 <= size; at += 8) {
    memcpy(&word, marks + at, 8);
    any |= word;
  }
  for (; at < size; at++)
    any |= marks[at];
  any |= any >> 32;
  any |= any >> 16;
  return any | any >> 8;
}

/* The part of a range that lies in its first page. */
static inline size_t in_page(const void *address, size_t size) {
  size_t room = PAGE - (uintptr_t)address % PAGE;
  return size < room ? size : room;
}

static inline uint8_t marks_in_page(const void *address, size_t size) {
  return used[(uintptr_t)address / PAGE % PAGES] ? join_marks(marks_of(address), size) : 0;
}

/* The program is about to crash on a wild length. */
static inline bool is_wild(size_t size) { return size >= WILD_SIZE; }

bool lurcher_any_symbolic(const void *address, size_t size) {
  if (is_wild(size))
    return false;
  for (size_t part; size; address += part, size -= part)
    if (marks_in_page(address, part = in_page(address, size)) & ~MARK_WATCH)
      return true;
  return false;
}

int64_t lurcher_input_offset_at(const void *address) {
  return *marks_of(address) == MARK_INPUT ? (int64_t)(*cells_of(address) >> 8) : -1;
}

void lurcher_clear(const void *address, size_t size) {
  if (is_wild(size))
    return;
  for (size_t part; size; address += part, size -= part)
    if (marks_in_page(address, part = in_page(address, size)))
      memset(marks_of(address), 0, part);
}

void lurcher_watch(const void *address, size_t size) {
  if (size == 0)
    return;
  note_marks(address, size);
  uint8_t *marks = marks_of(address);
  for (size_t i = 0; i < size; i++)
    marks[i] = marks[i] ? marks[i] : MARK_WATCH;
}

static __attribute__((noinline)) void record_watched(const void *address, size_t size, bool write) {
  uint8_t *marks = marks_of(address);
  for (size_t i = 0; i < size; i++)
    marks[i] &= ~MARK_WATCH;
  lurcher_range(lurcher_concrete(64, (uintptr_t)address), lurcher_concrete(64, size), write);
}

void lurcher_notice(const void *address, size_t size, bool write) {
  if (UNLIKELY(join_marks(marks_of(address), size) & MARK_WATCH))
    record_watched(address, size, write);
}

static void copy_part(void *to, const void *from, size_t size) {
  if (!lurcher_any_symbolic(from, size)) {
    lurcher_clear(to, size);
    return;
  }
  note_marks(to, size);
  memmove(cells_of(to), cells_of(from), 4 * size);
  memmove(marks_of(to), marks_of(from), size);
}

void lurcher_copy(void *to, const void *from, size_t size) {
  enum { PART = 1024 };
  if (is_wild(size))
    return;
  bool backwards = (uintptr_t)to - (uintptr_t)from < size;
  for (size_t done = 0, part; done < size; done += part) {
    part = size - done < PART ? size - done : PART;
    size_t at = backwards ? size - done - part : done;
    copy_part(to + at, from + at, part);
  }
}

void lurcher_fill(void *address, lurcher_value byte, size_t size) {
  /* Cells take four times the memory, so a huge fill is not followed. */
  enum { MAX_FILL = 1 << 20 };
  if (!byte.node || size == 0 || size > MAX_FILL) {
    if (byte.node && size)
      lurcher_loss(LOSS_SIZE);
    lurcher_clear(address, size);
    return;
  }
  note_marks(address, size);
  uint32_t *cells = cells_of(address);
  for (size_t i = 0; i < size; i++)
    cells[i] = byte.node << 8 | (uint8_t)byte.bits;
  memset(marks_of(address), 1, size);
}

void lurcher_mark_input(const void *address, uint64_t offset, size_t size) {
  if (!lurcher_tracing || size == 0)
    return;
  if (offset + size > MAX_OFFSET) {
    lurcher_loss(LOSS_FULL);
    lurcher_clear(address, size);
    if (offset >= MAX_OFFSET)
      return;
    size = MAX_OFFSET - offset;
  }
  lurcher_memory.header->input_bytes += size;
  note_marks(address, size);
  const uint8_t *restrict bytes = address;
  uint32_t *restrict cells = cells_of(address);
  for (uint32_t i = 0; i < size; i++)
    cells[i] = ((uint32_t)offset + i) << 8 | bytes[i];
  memset(marks_of(address), MARK_INPUT, size);
}

void lurcher_store(void *address, lurcher_value value) {
  uint8_t *marks = marks_of(address);
  unsigned size = value.width / 8;
  if (!value.node) {
    for (unsigned i = 0; i < size; i++)
      if (marks[i])
        marks[i] = 0;
    return;
  }
  note_marks(address, size);
  uint32_t *cells = cells_of(address);
  const struct trace_node *node = &lurcher_memory.nodes[value.node];
  bool input = node->op == OP_INPUT && node->rest + size <= MAX_OFFSET;
  for (unsigned i = 0; i < size; i++, value.bits >>= 8) {
    cells[i] = (input ? (uint32_t)node->rest + i : value.node) << 8 | (uint8_t)value.bits;
    marks[i] = input ? MARK_INPUT : 1 + i;
  }
}

static inline lurcher_bits read_bits(const void *address, size_t size) {
  lurcher_bits bits = 0;
  switch (size) {
  case 1:
    return *(const uint8_t *)address;
  case 2:
    memcpy(&bits, address, 2);
    return bits;
  case 4:
    memcpy(&bits, address, 4);
    return bits;
  case 8:
    memcpy(&bits, address, 8);
    return bits;
  default:
    memcpy(&bits, address, size);
    return bits;
  }
}

/* The longest run of bytes from the first on that are all concrete, or neighbours
 * in the input or in one node. */
static lurcher_value load_run(const uint8_t *marks, const uint32_t *cells, lurcher_bits bits,
                              unsigned size) {
  unsigned mark = marks[0], n = 1;
  if (mark == 0) {
    while (n < size && marks[n] == 0)
      n++;
    return lurcher_concrete(8 * n, bits);
  }
  uint32_t source = cells[0] >> 8;
  if (mark == MARK_INPUT) {
    while (n < size && marks[n] == MARK_INPUT && cells[n] >> 8 == source + n)
      n++;
    lurcher_value run = lurcher_concrete(8 * n, bits);
    run.node = lurcher_node(OP_INPUT, run.width, 0, 0, source, run.bits);
    return run;
  }
  while (n < size && marks[n] == mark + n && cells[n] >> 8 == source)
    n++;
  lurcher_value whole = lurcher_value_of(source), run = lurcher_concrete(8 * n, bits);
  if (mark == 1 && whole.width == run.width && whole.bits == run.bits)
    return whole;
  /* Threads that race can leave a mark with another store's cell. */
  if (8 * (mark - 1 + n) > whole.width)
    return run;
  lurcher_value part = lurcher_extract(whole, 8 * (mark - 1), run.width);
  return part.bits == run.bits ? part : run;
}

lurcher_value lurcher_load(const void *address, size_t size) {
  lurcher_bits bits = read_bits(address, size), rest = bits;
  uint8_t *marks = marks_of(address);
  const uint32_t *cells = cells_of(address);
  bool any = false, overwritten = false;
  for (unsigned i = 0; i < size; i++, rest >>= 8) {
    if (UNLIKELY(marks[i] == MARK_WATCH)) {
      marks[i] = 0;
    } else if (marks[i] && UNLIKELY((uint8_t)cells[i] != (uint8_t)rest)) {
      marks[i] = 0;
      overwritten = true;
    }
    any |= marks[i];
  }
  if (UNLIKELY(overwritten)) {
    /* The write probably covered the bytes that it left equal, too. */
    lurcher_clear(address, size);
    lurcher_loss(LOSS_OVERWRITTEN);
  }
  if (!any || overwritten)
    return (lurcher_value){bits, 0, 8 * size};
  lurcher_value value = load_run(marks, cells, bits, size);
  for (unsigned at; (at = value.width / 8) < size;)
    value = lurcher_binary(OP_CONCAT, load_run(marks + at, cells + at, bits >> 8 * at, size - at),
                           value);
  return value;
}

/* The marks of a node's bytes, and of input bytes. */
#define NODE_MARKS 0x0807060504030201u
#define EACH_BYTE(mark) (0x0101010101010101u * (mark))

INLINE bool load_whole(const void *address, unsigned size, uint64_t *result, uint32_t *node) {
  uint64_t bits = 0, marks = 0, all = ~0ull >> (64 - 8 * size);
  memcpy(&bits, address, size);
  memcpy(&marks, marks_of(address), size);
  bool input = marks == (EACH_BYTE(MARK_INPUT) & all);
  *result = bits;
  *node = 0;
  if (!input && marks != (NODE_MARKS & all))
    return marks == 0;
  const uint32_t *cells = cells_of(address);
  uint32_t source = cells[0] >> 8, differ = 0;
  for (unsigned i = 0; i < size; i++)
    differ |= cells[i] ^ ((input ? source + i : source) << 8 | (uint8_t)(bits >> 8 * i));
  if (differ)
    return false;
  *node = input ? lurcher_node(OP_INPUT, 8 * size, 0, 0, source, bits) : source;
  return input || (lurcher_memory.nodes[source].width == 8 * size &&
                   lurcher_memory.nodes[source].value == bits);
}

bool lurcher_load_whole(const void *address, unsigned width, uint64_t *bits, uint32_t *node) {
  return width == 8    ? load_whole(address, 1, bits, node)
         : width == 32 ? load_whole(address, 4, bits, node)
         : width == 64 ? load_whole(address, 8, bits, node)
                       : width == 16 && load_whole(address, 2, bits, node);
}

INLINE bool store_whole(void *address, unsigned size, uint64_t bits, uint32_t id) {
  uint64_t old = 0, marks = 0;
  memcpy(&old, marks_of(address), size);
  if (old & EACH_BYTE(MARK_WATCH))
    return false;
  if (id) {
    const struct trace_node *node = &lurcher_memory.nodes[id];
    bool input = node->op == OP_INPUT && node->rest + size <= MAX_OFFSET;
    uint32_t *cells = cells_of(address), source = input ? node->rest : id;
    note_marks(address, size);
    for (unsigned i = 0; i < size; i++)
      cells[i] = (input ? source + i : source) << 8 | (uint8_t)(bits >> 8 * i);
    marks = input ? EACH_BYTE(MARK_INPUT) : NODE_MARKS;
  }
  if (old | marks)
    memcpy(marks_of(address), &marks, size);
  return true;
}

bool lurcher_store_whole(void *address, unsigned width, uint64_t bits, uint32_t node) {
  return width == 8    ? store_whole(address, 1, bits, node)
         : width == 32 ? store_whole(address, 4, bits, node)
         : width == 64 ? store_whole(address, 8, bits, node)
                       : width == 16 && store_whole(address, 2, bits, node);
}

void lurcher_clear_dead_stack(uintptr_t top) {
  /* A floor far below this frame may belong to another stack, as of a coroutine. */
  enum { NEAR = 1 << 18 };
  uintptr_t floor = __lurcher_thread.stack_floor, here = (uintptr_t)__builtin_frame_address(0);
  if (floor < here - NEAR)
    floor = here;
  if (floor < top)
    lurcher_clear((void *)floor, top - floor);
  __lurcher_thread.stack_floor = top;
}
