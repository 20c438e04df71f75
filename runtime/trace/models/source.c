/* The identity and the length of the input. */
#include "source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *__lurcher_input_path(void);

/* A longer input costs more to trace and to mutate than it is likely to bring. */
enum { MAX_GROWTH = 1 << 16 };
/* What a loop of small reads is offered at once, where each read would take a trace. */
enum { AMPLE_SIZE = 1 << 12 };

/* Each run has a process of its own, so all of this starts afresh. */
static struct identity {
  dev_t device;
  uint64_t inode;
} input, copy;
static size_t input_size;
static const uint8_t *input_bytes;
static int64_t position_from_end = -1;

void lurcher_begin_models(void) {
  struct stat64 file;
  const char *path = __lurcher_input_path();
  int saved = errno;
  if (path && stat64(path, &file) == 0) {
    input = (struct identity){file.st_dev, file.st_ino};
    input_size = file.st_size;
  }
  errno = saved;
}

/* The whole input, or null. Few runs need it, so a file is mapped on demand. */
static const uint8_t *whole_input(size_t *size) {
  const uint8_t *buffer = lurcher_harness_input(size);
  if (buffer)
    return buffer;
  if (!input_bytes && input_size) {
    int saved = errno;
    int descriptor = open(__lurcher_input_path(), O_RDONLY | O_CLOEXEC);
    struct stat64 file;
    if (descriptor >= 0 && fstat64(descriptor, &file) == 0 &&
        lurcher_is_input_file(file.st_dev, file.st_ino, file.st_size)) {
      void *mapped = mmap(NULL, input_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
      input_bytes = mapped == MAP_FAILED ? NULL : mapped;
    }
    if (descriptor >= 0)
      close(descriptor);
    errno = saved;
  }
  *size = input_size;
  return input_bytes;
}

bool lurcher_peek_input(uint64_t offset, int *byte, lurcher_value *length) {
  if ((*byte = lurcher_option_byte(offset)) >= 0) {
    *length = word(UINT32_MAX); /* the file need not grow for these */
    return true;
  }
  size_t size;
  const uint8_t *bytes = whole_input(&size);
  if (!bytes)
    return false;
  *byte = offset < size ? bytes[offset] : EOF;
  *length = lurcher_length(size);
  return true;
}

static bool is_same_file(struct identity a, struct identity b) {
  return b.inode && a.inode == b.inode && a.device == b.device;
}

bool lurcher_is_input_file(dev_t device, uint64_t inode, off64_t size) {
  struct identity file = {device, inode};
  size_t expected = input_size;
  if (is_same_file(file, copy))
    lurcher_harness_input(&expected);
  else if (!is_same_file(file, input))
    return false;
  /* A program that changed the file's size no longer reads the input. */
  return lurcher_tracing && (uint64_t)size == expected;
}

bool lurcher_find_source(int descriptor, struct source *source) {
  struct stat64 file;
  int saved = errno;
  bool found = lurcher_tracing && fstat64(descriptor, &file) == 0 &&
               lurcher_is_input_file(file.st_dev, file.st_ino, file.st_size);
  errno = saved;
  if (found)
    *source = (struct source){.size = lurcher_length(file.st_size)};
  return found;
}

void lurcher_note_write(int descriptor, const void *data, size_t size) {
  size_t length;
  const uint8_t *buffer = lurcher_harness_input(&length);
  if (!buffer || size != length || memcmp(data, buffer, size) != 0)
    return;
  struct stat64 file;
  int saved = errno;
  if (fstat64(descriptor, &file) == 0 && S_ISREG(file.st_mode))
    copy = (struct identity){file.st_dev, file.st_ino};
  errno = saved;
}

void lurcher_mark_read(const struct source *source, void *to, uint64_t offset, size_t size) {
  if (source->memory)
    lurcher_copy(to, source->memory + offset, size);
  else
    lurcher_mark_input(to, offset, size);
}

/* Whether a read is the third or a later one of its size in a row. */
static bool is_in_loop(uint64_t size) {
  static __thread uint64_t last_size, repeats;
  repeats = size == last_size ? repeats + 1 : 0;
  last_size = size;
  return repeats >= 2;
}

lurcher_value lurcher_items_read(const struct source *source, uint64_t offset,
                                 lurcher_value item_size, lurcher_value count) {
  bool bytes = !item_size.node && item_size.bits == 1;
  lurcher_value wanted = bytes ? count : lurcher_binary(OP_MUL, count, item_size);
  lurcher_value left = source->size;
  lurcher_input_range(word(0), wanted, offset);
  /* A loop adds up its counts, and a long sum of choices is beyond the solver. */
  if (!wanted.node && is_in_loop(wanted.bits) && offset + wanted.bits <= left.bits &&
      lurcher_branch(at_least(left, offset + wanted.bits)))
    return count;
  if (offset)
    left = lurcher_ite(at_least(left, offset), with(OP_SUB, left, offset), word(0));
  lurcher_value whole = bytes ? left : lurcher_binary(OP_UDIV, left, item_size);
  return lurcher_ite(lurcher_binary(OP_ULE, wanted, left), count, whole);
}

void lurcher_offer_growth(const struct source *source, uint64_t size) {
  if (size > source->size.bits && size - source->size.bits <= MAX_GROWTH)
    lurcher_branch(at_least(source->size, size));
}

void lurcher_offer_blocks(const struct source *source, uint64_t offset, uint64_t size) {
  lurcher_offer_growth(source, offset + size);
  if (offset >= source->size.bits && offset + size < AMPLE_SIZE)
    lurcher_offer_growth(source, AMPLE_SIZE);
}

void lurcher_note_seek_from_end(const struct source *source, int64_t position) {
  position_from_end = position;
  /* Bytes read from here have these offsets only at this length. */
  if ((uint64_t)position < source->size.bits)
    lurcher_pin(is(source->size, source->size.bits));
}

lurcher_value lurcher_position(const struct source *source, int64_t position) {
  if (position < 0 || position != position_from_end)
    return word(position);
  return with(OP_ADD, source->size, position - (uint64_t)source->size.bits);
}
