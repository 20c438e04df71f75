// The target's side of AFL++'s fork server protocol. It sends the old hello,
// which every release accepts.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMMANDS = 198, REPLIES = 199, MAX_AFL_INPUT = 1 << 20 };

static const uint32_t has_options = 0x80000001, has_map_size = 0x40000000,
                      shared_input = 0x01000000, attach_failed = 0xf800088f;

static bool serving;
// A length word and then the bytes.
static const uint32_t *input;

static bool put_word(uint32_t word) {
  return SYS(SYS_write, REPLIES, &word, sizeof word) == sizeof word;
}

static uint32_t take_word(void) {
  uint32_t word = 0;
  long size;
  while ((size = SYS(SYS_read, COMMANDS, &word, sizeof word)) == -EINTR) {
  }
  if (size != sizeof word)
    exit_now(0);
  return word;
}

static uint32_t map_size(void) { return (__lurcher_edge_count + 63) & ~63u; }

static void *attach(const char *id, size_t *size) {
  struct shmid_ds segment;
  void *address = shmat(atoi(id), NULL, 0);
  if (address == (void *)-1 || shmctl(atoi(id), IPC_STAT, &segment) != 0) {
    put_word(attach_failed);
    exit_now(1);
  }
  *size = segment.shm_segsz;
  return address;
}

// A segment that is too small is replaced once the hello has told our size.
static void attach_map(const char *id) {
  size_t size;
  void *map = attach(id, &size);
  size = whole_pages(size < map_size() ? size : map_size());
  if (is_error(SYS(SYS_mremap, map, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __lurcher_map))) {
    put_word(attach_failed);
    exit_now(1);
  }
}

static bool greet(void) {
  const char *input_id = __lurcher_is_harness ? getenv("__AFL_SHM_FUZZ_ID") : NULL;
  if (!put_word(has_options | has_map_size | (map_size() - 1) << 1 | (input_id ? shared_input : 0)))
    return false;
  if (input_id && (take_word() & shared_input))
    input = attach(input_id, &(size_t){0});
  return true;
}

static int wait_for(int child, int options) {
  int status = 0;
  while (SYS(SYS_wait4, child, &status, options) == -EINTR) {
  }
  return status;
}

// Returns in each child, or at once if no fuzzer is listening.
void __lurcher_afl_serve(void) {
  if (getenv("AFL_DUMP_MAP_SIZE")) {
    dprintf(STDOUT_FILENO, "%u\n", map_size());
    exit_now(255);
  }
  const char *map_id = getenv("__AFL_SHM_ID");
  if (!map_id)
    return;
  attach_map(map_id);
  serving = greet();
  for (int child = 0, status = 0; serving;) {
    bool timed_out = take_word(), stopped = child && WIFSTOPPED(status);
    if (stopped && timed_out)
      wait_for(child, 0);
    if (stopped && !timed_out) {
      SYS(SYS_kill, child, SIGCONT);
    } else if ((child = fork()) == 0) {
      SYS(SYS_close, COMMANDS);
      SYS(SYS_close, REPLIES);
      break;
    }
    if (child < 0 || !put_word((uint32_t)child))
      exit_now(1);
    status = wait_for(child, WUNTRACED);
    put_word((uint32_t)status);
  }
  __lurcher_map[0] = 1; // an empty map means "not instrumented"
}

bool __lurcher_afl_loop(uint64_t pass, uint64_t limit) {
  if (!serving)
    return pass == 0;
  if (pass == 0)
    memset(__lurcher_map, 0, map_size());
  else if (pass >= limit)
    exit_now(0); // the way out of the loop is not part of the last run
  else
    SYS(SYS_kill, SYS(SYS_getpid), SIGSTOP);
  __lurcher_map[0] = 1;
  return true;
}

const uint8_t *__lurcher_afl_input(uint32_t *size) {
  if (!input)
    return NULL;
  *size = *input < MAX_AFL_INPUT ? *input : MAX_AFL_INPUT;
  return (const uint8_t *)(input + 1);
}
