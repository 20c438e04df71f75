// Steps through a request's inputs. All state is in the shared memory, so the
// server can take over wherever a child died.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/stat.h>

void __lurcher_await_request(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  for (;;) {
    uint32_t request = __atomic_load_n(&control->request, __ATOMIC_ACQUIRE);
    if (request != __atomic_load_n(&control->reply, __ATOMIC_RELAXED))
      return;
    if (SYS(SYS_futex, &control->request, FUTEX_WAIT, request) == -EINTR && !__lurcher_is_runner)
      __lurcher_watch_pause();
  }
}

void __lurcher_reply(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  __atomic_store_n(&control->reply, control->request, __ATOMIC_RELEASE);
  SYS(SYS_futex, &control->reply, FUTEX_WAKE, 1);
}

// Points the slot at the input of a sequence whose size is at this offset.
static void select_input(uint32_t offset) {
  struct lurcher_slot *slot = current_slot();
  __builtin_memcpy(&slot->size, __lurcher_shared->data + offset, sizeof slot->size);
  slot->offset = offset + sizeof slot->size;
}

// Reading or mapping a file in any way, by any process, renews its access time.
static void mark_input_unread(void) {
  const struct timespec times[2] = {{0}, {.tv_nsec = UTIME_OMIT}};
  SYS(SYS_utimensat, LURCHER_WRITER_DESCRIPTOR, 0, times, 0);
}

static bool input_was_read(void) {
  struct stat64 status = {0};
  SYS(SYS_fstat64, LURCHER_WRITER_DESCRIPTOR, &status);
  return !has_option(LURCHER_USE_FILE) || status.st_atime != 0;
}

static void begin_report(void) {
  struct lurcher_shared *shared = __lurcher_shared;
  if (shared->control.sequence_length && !__lurcher_is_runner) {
    shared->control.sequence_index = 0;
    select_input(LURCHER_MAX_INPUT);
  }
  shared->fault.description[0] = 0;
  shared->interrupted.depth = 0;
  shared->control.leak_check_ns = shared->control.leak_check_failed =
      shared->control.survived_count = 0;
  shared->control.passed_count = 0;
}

static void start_clock(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  control->spent_ns = control->awaiting = 0;
  control->handlers = control->child_crashed = control->forks = control->child_count = 0;
  __atomic_store_n(&control->started, now(), __ATOMIC_RELEASE);
}

void __lurcher_begin_run(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  __lurcher_files_begin_run();
  if (control->dirty && __lurcher_role.clear)
    __lurcher_role.clear();
  control->dirty = true;
  if (__lurcher_role.begin)
    __lurcher_role.begin();
  // Otherwise a thread or process that failed between two runs fails the second.
  if (control->options & LURCHER_FRESH)
    control->fatal = 0;
  if (control->options & LURCHER_REPORT)
    begin_report();
  if (control->options & LURCHER_USE_FILE)
    __lurcher_place_input(__lurcher_shared->data + current_slot()->offset, current_slot()->size);
  if (control->options & LURCHER_REPORT)
    mark_input_unread();
  control->serial++;
  start_clock();
}

void __lurcher_restart_run(void) {
  if (__lurcher_role.clear)
    __lurcher_role.clear();
  start_clock();
  __atomic_store_n(&__lurcher_shared->control.starting, false, __ATOMIC_RELEASE);
}

bool __lurcher_next_in_sequence(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!__lurcher_is_runner)
    return false;
  if (control->options & LURCHER_REPORT)
    __lurcher_await_threads();
  if (control->sequence_index + 1 >= control->sequence_length)
    return false;
  control->started = 0;
  __lurcher_await_children();
  control->started = now();
  if (run_has_failed())
    return false;
  control->sequence_index++;
  select_input(current_slot()->offset + current_slot()->size);
  __lurcher_begin_run();
  return true;
}

// Returns the signal by which some thread or process of the run failed, or 0.
static uint32_t take_failure(uint32_t status) {
  struct lurcher_control *control = &__lurcher_shared->control;
  // A limit may interrupt a handler that would have returned, as it did before.
  bool interrupted = control->resumes && status >= LURCHER_TIMED_OUT;
  uint32_t number = control->handlers && !interrupted ? control->handled_signal : control->fatal;
  control->fatal = control->handlers = 0;
  return number;
}

void __lurcher_finish_run(uint32_t status, uint32_t code) {
  struct lurcher_control *control = &__lurcher_shared->control;
  current_slot()->duration_ns = now() - control->started;
  __atomic_store_n(&control->started, 0, __ATOMIC_RELEASE);
  __lurcher_files_finish_run(current_slot()->duration_ns);
  if (control->forks && status == LURCHER_EXITED)
    __lurcher_await_children();
  uint32_t failure = run_has_failed() ? take_failure(status) : 0;
  if (failure) {
    // What a persistent child holds after a failure is not worth running on.
    control->retire |= control->mode == LURCHER_PERSISTENT && __lurcher_is_runner;
    status = LURCHER_CRASHED;
    code = failure;
  }
  if (control->options & LURCHER_REPORT)
    control->input_read = input_was_read();
  bool stop = status != LURCHER_EXITED || control->cursor + 1 >= control->end;
  uint32_t novelty = __lurcher_role.judge ? __lurcher_role.judge(stop) : 0;
  if (control->doubtful && !(control->options & LURCHER_FRESH) &&
      (status != LURCHER_EXITED || (novelty & LURCHER_NEW_FAILURE))) {
    if (__lurcher_is_runner)
      __lurcher_repeat_run();
    return;
  }
  if (!stop && !novelty) {
    control->dirty = !__lurcher_role.judge;
    control->cursor++;
    return;
  }
  control->status = status;
  control->code = code;
  control->novelty = novelty;
  __lurcher_reply();
}

void __lurcher_repeat_run(void) {
  __lurcher_shared->control.started = 0;
  exit_now(0);
}

void __lurcher_refuse_run(long call) {
  struct lurcher_control *control = &__lurcher_shared->control;
  control->refused = (uint32_t)(call + 1);
  control->refusals++;
  control->refusing = true;
  control->fatal = 0;
  control->started = 0;
}

void __lurcher_next_run(uint32_t status, uint32_t code, bool last) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!__lurcher_is_runner)
    exit_now(0);
  // A fresh child does one run or sequence, and the server reports it.
  if (control->options & LURCHER_FRESH) {
    if (__lurcher_next_in_sequence())
      return;
    exit_now((int)code);
  }
  __lurcher_finish_run(status, code);
  if (last)
    exit_now(0);
  for (;;) {
    __lurcher_await_request();
    if (control->retire)
      exit_now(0);
    if (!(control->options & LURCHER_FRESH))
      break;
    if (!__lurcher_files_may_park())
      exit_now(0);
    control->parking = true;
    SYS(SYS_kill, SYS(SYS_getpid), SIGSTOP);
  }
  if ((control->options & LURCHER_WHOLE_HISTORY) && !__lurcher_history_has_room())
    exit_now(0);
  __lurcher_begin_run();
}
