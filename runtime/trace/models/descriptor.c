/* Input through descriptors. Each call asks the kernel which file it reads and
 * where, so open, dup, close and fork need no models. */
#include "source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* An offset that stands for the descriptor's own. */
enum { CURRENT = -1 };

/* Describes a finished read of `got` bytes into `parts`; returns the count. */
static lurcher_value describe_read(int descriptor, const struct iovec *parts, off64_t offset,
                                   lurcher_value wanted, ssize_t got) {
  if (got < 0)
    return word(got);
  struct source source;
  bool symbolic = lurcher_find_source(descriptor, &source);
  if (symbolic && offset == CURRENT)
    offset = lseek64(descriptor, 0, SEEK_CUR) - got;
  for (size_t done = 0; done < (size_t)got; parts++) {
    size_t size = smaller(parts->iov_len, got - done);
    if (symbolic) {
      lurcher_mark_read(&source, parts->iov_base, offset + done, size);
    } else {
      lurcher_clear(parts->iov_base, size);
      lurcher_receive_from_pipe(descriptor, parts->iov_base, size);
    }
    done += size;
  }
  if (!symbolic)
    return word(got);
  if (!wanted.node)
    lurcher_offer_blocks(&source, offset, wanted.bits);
  return agreed(lurcher_items_read(&source, offset, word(1), wanted), got);
}

/* Keeps the argument of a seek as it is, and records where it led. */
static void pin_position(int descriptor, lurcher_value argument, off64_t position) {
  struct source source;
  lurcher_pin(argument);
  if (argument.node && position >= 0 && lurcher_find_source(descriptor, &source))
    lurcher_input_range(argument, word(0), position);
}

/* The models of read and pread, whose first arguments are alike. */
static lurcher_value read_into(int descriptor, void *to, size_t size, const lurcher_value *offset) {
  lurcher_value wanted = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(1, to), wanted, true);
  if (offset)
    pin_position(descriptor, *offset, (off64_t)offset->bits);
  off64_t at = offset ? (off64_t)offset->bits : CURRENT;
  ssize_t got = offset ? pread64(descriptor, to, size, at) : read(descriptor, to, size);
  return describe_read(descriptor, &(struct iovec){to, size}, at, wanted, got);
}

ssize_t MODEL(read)(int descriptor, void *to, size_t size) {
  ENTER(read);
  RETURN(read, ssize_t, read_into(descriptor, to, size, NULL));
}

ssize_t MODEL(__read_chk)(int descriptor, void *to, size_t size, size_t room) {
  ENTER(__read_chk);
  must_fit(size, room);
  RETURN(__read_chk, ssize_t, read_into(descriptor, to, size, NULL));
}

static lurcher_value describe_parts(int descriptor, const struct iovec *parts, int count,
                                    off64_t offset, ssize_t got) {
  lurcher_value wanted = word(0);
  for (int i = 0; i < count && got >= 0; i++) {
    lurcher_value size = load_word(&parts[i].iov_len);
    lurcher_range(load_word(&parts[i].iov_base), size, true);
    if (i + 1 < count)
      lurcher_pin(size); /* it places the next part */
    wanted = lurcher_binary(OP_ADD, wanted, size);
  }
  return describe_read(descriptor, parts, offset, wanted, got);
}

ssize_t MODEL(readv)(int descriptor, const struct iovec *parts, int count) {
  ENTER(readv);
  ssize_t got = readv(descriptor, parts, count);
  RETURN(readv, ssize_t, describe_parts(descriptor, parts, count, CURRENT, got));
}

static lurcher_value describe_seek(int descriptor, lurcher_value distance, int whence,
                                   off64_t position) {
  pin_position(descriptor, distance, position);
  if (position >= 0 && whence == SEEK_SET)
    return agreed(distance, position);
  struct source source;
  if (position < 0 || !lurcher_find_source(descriptor, &source))
    return word(position);
  if (whence == SEEK_END)
    lurcher_note_seek_from_end(&source, position);
  return lurcher_position(&source, position);
}

static void *describe_mapping(void *mapped, size_t size, int protection, int flags, int descriptor,
                              lurcher_value offset) {
  lurcher_value wanted = ARGUMENT(1, size);
  lurcher_pin(offset);
  lurcher_allocation(wanted);
  if (mapped == MAP_FAILED)
    return mapped;
  lurcher_clear(mapped, size);
  struct source source;
  if (!(flags & MAP_ANONYMOUS) && (protection & PROT_READ) &&
      lurcher_find_source(descriptor, &source) && offset.bits < source.size.bits) {
    lurcher_mark_read(&source, mapped, offset.bits, smaller(size, source.size.bits - offset.bits));
    lurcher_add_object(mapped, wanted);
  }
  return mapped;
}

int MODEL(munmap)(void *start, size_t size) {
  ENTER(munmap);
  int status = munmap(start, size);
  if (status == 0) {
    lurcher_remove_object(start);
    lurcher_clear(start, size);
  }
  return status;
}

/* Each of these has a form with 64 in its name, whose types are wider on i386. */
#define MODELS_WITH_OFFSETS(form)                                                                  \
  ssize_t MODEL(pread##form)(int descriptor, void *to, size_t size, off##form##_t offset) {        \
    ENTER(pread##form);                                                                            \
    lurcher_value at = ARGUMENT(3, offset);                                                        \
    RETURN(pread##form, ssize_t, read_into(descriptor, to, size, &at));                            \
  }                                                                                                \
  ssize_t MODEL(__pread##form##_chk)(int descriptor, void *to, size_t size, off##form##_t offset,  \
                                     size_t room) {                                                \
    ENTER(__pread##form##_chk);                                                                    \
    must_fit(size, room);                                                                          \
    lurcher_value at = ARGUMENT(3, offset);                                                        \
    RETURN(__pread##form##_chk, ssize_t, read_into(descriptor, to, size, &at));                    \
  }                                                                                                \
  ssize_t MODEL(preadv##form)(int descriptor, const struct iovec *parts, int count,                \
                              off##form##_t offset) {                                              \
    ENTER(preadv##form);                                                                           \
    pin_position(descriptor, ARGUMENT(3, offset), offset);                                         \
    ssize_t got = preadv##form(descriptor, parts, count, offset);                                  \
    RETURN(preadv##form, ssize_t, describe_parts(descriptor, parts, count, offset, got));          \
  }                                                                                                \
  off##form##_t MODEL(lseek##form)(int descriptor, off##form##_t offset, int whence) {             \
    ENTER(lseek##form);                                                                            \
    off##form##_t position = lseek##form(descriptor, offset, whence);                              \
    RETURN(lseek##form, off##form##_t,                                                             \
           describe_seek(descriptor, ARGUMENT(1, offset), whence, position));                      \
  }                                                                                                \
  void *MODEL(mmap##form)(void *hint, size_t size, int protection, int flags, int descriptor,      \
                          off##form##_t offset) {                                                  \
    ENTER(mmap##form);                                                                             \
    void *mapped = mmap##form(hint, size, protection, flags, descriptor, offset);                  \
    return describe_mapping(mapped, size, protection, flags, descriptor, ARGUMENT(5, offset));     \
  }                                                                                                \
  STAT_MODELS(form, , form)

MODELS_WITH_OFFSETS()
MODELS_WITH_OFFSETS(64)
