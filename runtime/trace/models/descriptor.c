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
static lurcher_value describe_read(int descriptor, const struct iovec *parts, off_t offset,
                                   lurcher_value wanted, ssize_t got) {
  if (got < 0)
    return word(got);
  struct source source;
  bool symbolic = lurcher_find_source(descriptor, &source);
  if (symbolic && offset == CURRENT)
    offset = lseek(descriptor, 0, SEEK_CUR) - got;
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

/* The models of read and pread, whose first arguments are alike. */
static lurcher_value read_into(int descriptor, void *to, size_t size, const off_t *offset) {
  lurcher_value wanted = ARGUMENT(2, size);
  lurcher_range(ARGUMENT(1, to), wanted, true);
  if (offset)
    lurcher_pin(ARGUMENT(3, *offset));
  ssize_t got = offset ? pread(descriptor, to, size, *offset) : read(descriptor, to, size);
  return describe_read(descriptor, &(struct iovec){to, size}, offset ? *offset : CURRENT, wanted,
                       got);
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

ssize_t MODEL(pread)(int descriptor, void *to, size_t size, off_t offset) {
  ENTER(pread);
  RETURN(pread, ssize_t, read_into(descriptor, to, size, &offset));
}
SAME_MODEL(pread64, pread);

ssize_t MODEL(__pread_chk)(int descriptor, void *to, size_t size, off_t offset, size_t room) {
  ENTER(__pread_chk);
  must_fit(size, room);
  RETURN(__pread_chk, ssize_t, read_into(descriptor, to, size, &offset));
}
SAME_MODEL(__pread64_chk, __pread_chk);

static lurcher_value describe_parts(int descriptor, const struct iovec *parts, int count,
                                    off_t offset, ssize_t got) {
  lurcher_value wanted = word(0);
  for (int i = 0; i < count && got >= 0; i++) {
    lurcher_value size = lurcher_load(&parts[i].iov_len, sizeof(size_t));
    lurcher_range(lurcher_load(&parts[i].iov_base, sizeof(void *)), size, true);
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

ssize_t MODEL(preadv)(int descriptor, const struct iovec *parts, int count, off_t offset) {
  ENTER(preadv);
  lurcher_pin(ARGUMENT(3, offset));
  ssize_t got = preadv(descriptor, parts, count, offset);
  RETURN(preadv, ssize_t, describe_parts(descriptor, parts, count, offset, got));
}
SAME_MODEL(preadv64, preadv);

off_t MODEL(lseek)(int descriptor, off_t offset, int whence) {
  ENTER(lseek);
  lurcher_value distance = ARGUMENT(1, offset);
  lurcher_pin(distance);
  off_t position = lseek(descriptor, offset, whence);
  if (position >= 0 && whence == SEEK_SET)
    RETURN(lseek, off_t, agreed(distance, position));
  struct source source;
  if (position < 0 || !lurcher_find_source(descriptor, &source))
    return position;
  if (whence == SEEK_END)
    lurcher_note_seek_from_end(&source, position);
  RETURN(lseek, off_t, lurcher_position(&source, position));
}
SAME_MODEL(lseek64, lseek);

void *MODEL(mmap)(void *hint, size_t size, int protection, int flags, int descriptor,
                  off_t offset) {
  ENTER(mmap);
  lurcher_value wanted = ARGUMENT(1, size);
  lurcher_pin(ARGUMENT(5, offset));
  lurcher_allocation(wanted);
  void *mapped = mmap(hint, size, protection, flags, descriptor, offset);
  if (mapped == MAP_FAILED)
    return mapped;
  lurcher_clear(mapped, size);
  struct source source;
  if (!(flags & MAP_ANONYMOUS) && (protection & PROT_READ) &&
      lurcher_find_source(descriptor, &source) && (uint64_t)offset < source.size.bits) {
    lurcher_mark_read(&source, mapped, offset, smaller(size, source.size.bits - offset));
    lurcher_add_object(mapped, wanted);
  }
  return mapped;
}
SAME_MODEL(mmap64, mmap);

int MODEL(munmap)(void *start, size_t size) {
  ENTER(munmap);
  int status = munmap(start, size);
  if (status == 0) {
    lurcher_remove_object(start);
    lurcher_clear(start, size);
  }
  return status;
}

static int describe_stat(int status, struct stat *file) {
  if (status != 0)
    return status;
  lurcher_clear(file, sizeof *file);
  if (lurcher_is_input_file(file))
    lurcher_store(&file->st_size, lurcher_length(file->st_size));
  return 0;
}

int MODEL(fstat)(int descriptor, struct stat *file) {
  return describe_stat(fstat(descriptor, file), file);
}
int MODEL(stat)(const char *path, struct stat *file) {
  return describe_stat(stat(path, file), file);
}
int MODEL(lstat)(const char *path, struct stat *file) {
  return describe_stat(lstat(path, file), file);
}
int MODEL(fstatat)(int folder, const char *path, struct stat *file, int flags) {
  return describe_stat(fstatat(folder, path, file, flags), file);
}
SAME_MODEL(fstat64, fstat);
SAME_MODEL(stat64, stat);
SAME_MODEL(lstat64, lstat);
SAME_MODEL(fstatat64, fstatat);
