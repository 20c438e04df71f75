/* Nodes that cross a pipe, between threads or from one process to another. Each pipe that the
 * program makes has a record of what was written, in memory that forked children share. */
#include "source.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIPES = 8, KEPT_BYTES = 1 << 16 };

struct channel {
  struct stat64 identity;
  _Alignas(8) uint64_t written, taken;
  lurcher_value bytes[KEPT_BYTES];
};

static struct channel *channels[PIPES];
static unsigned channels_made;

static int add_channel(int status, int ends[2]) {
  if (status != 0 || !lurcher_tracing)
    return status;
  lurcher_clear(ends, 2 * sizeof *ends);
  int saved = errno;
  struct channel *channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (channel != MAP_FAILED) {
    unsigned slot = __atomic_fetch_add(&channels_made, 1, __ATOMIC_RELAXED);
    if (slot < PIPES && fstat64(ends[0], &channel->identity) == 0)
      __atomic_store_n(&channels[slot], channel, __ATOMIC_RELEASE);
    else
      munmap(channel, sizeof *channel);
  }
  errno = saved;
  return 0;
}

int MODEL(pipe)(int ends[2]) { return add_channel(pipe(ends), ends); }

int MODEL(pipe2)(int ends[2], int flags) { return add_channel(pipe2(ends, flags), ends); }

static struct channel *find_channel(int descriptor) {
  if (!channels_made)
    return NULL;
  struct stat64 file;
  int saved = errno;
  bool is_pipe = fstat64(descriptor, &file) == 0 && S_ISFIFO(file.st_mode);
  errno = saved;
  for (int i = 0; is_pipe && i < PIPES; i++) {
    struct channel *channel = __atomic_load_n(&channels[i], __ATOMIC_ACQUIRE);
    if (channel && channel->identity.st_ino == file.st_ino &&
        channel->identity.st_dev == file.st_dev)
      return channel;
  }
  return NULL;
}

void lurcher_send_through_pipe(int descriptor, const void *data, size_t size) {
  struct channel *channel = find_channel(descriptor);
  if (!channel)
    return;
  uint64_t start = __atomic_fetch_add(&channel->written, size, __ATOMIC_RELAXED);
  size_t kept = smaller(size, KEPT_BYTES - smaller(start, KEPT_BYTES));
  if (size > kept && lurcher_any_symbolic((const char *)data + kept, size - kept))
    lurcher_loss(LOSS_MODEL);
  for (size_t i = 0; i < kept; i++)
    if (lurcher_any_symbolic((const char *)data + i, 1))
      channel->bytes[start + i] = byte_at(data, i);
}

void lurcher_receive_from_pipe(int descriptor, void *to, size_t size) {
  struct channel *channel = find_channel(descriptor);
  if (!channel)
    return;
  uint64_t start = __atomic_fetch_add(&channel->taken, size, __ATOMIC_RELAXED);
  uint8_t *bytes = to;
  /* The record is out of step after a short write, or one by a function without a model. */
  for (size_t i = 0; i < size && start + i < KEPT_BYTES; i++)
    if (channel->bytes[start + i].node)
      lurcher_store(bytes + i, agreed(channel->bytes[start + i], bytes[i]));
}
