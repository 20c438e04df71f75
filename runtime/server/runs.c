// Steps through a request's inputs. All state is in the shared memory, so the
// server can take over wherever a child died.
#include "server/server.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>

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

void __lurcher_begin_run(void) {
  struct lurcher_control *control = &__lurcher_shared->control;
  __lurcher_files_begin_run();
  if (control->dirty && __lurcher_role.clear)
    __lurcher_role.clear();
  control->dirty = true;
  if (control->options & LURCHER_USE_FILE)
    __lurcher_place_input(__lurcher_shared->data + current_slot()->offset, current_slot()->size);
  control->serial++;
  __atomic_store_n(&control->started, now(), __ATOMIC_RELEASE);
}

void __lurcher_finish_run(uint32_t status, uint32_t code) {
  struct lurcher_control *control = &__lurcher_shared->control;
  current_slot()->duration_ns = now() - control->started;
  __atomic_store_n(&control->started, 0, __ATOMIC_RELEASE);
  __lurcher_files_finish_run(current_slot()->duration_ns);
  bool stop = status != LURCHER_EXITED || control->cursor + 1 >= control->end;
  uint32_t novelty = __lurcher_role.judge ? __lurcher_role.judge(stop) : 0;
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

void __lurcher_refuse_run(long call) {
  struct lurcher_control *control = &__lurcher_shared->control;
  control->refused = (uint32_t)(call + 1);
  control->refusals++;
  control->refusing = true;
  control->started = 0;
}

void __lurcher_next_run(uint32_t status, uint32_t code, bool last) {
  struct lurcher_control *control = &__lurcher_shared->control;
  if (!__lurcher_is_runner)
    exit_now(0);
  // A fresh child does one run, and the server reports it.
  if (control->options & LURCHER_FRESH)
    exit_now((int)code);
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
  __lurcher_begin_run();
}
