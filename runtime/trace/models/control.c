/* Values that the library carries from one piece of traced code to another: a thread's
 * argument and result, and the value of longjmp. */
#undef _FORTIFY_SOURCE
#include "model.h"

#include "trace/core.h"

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

struct start {
  void *(*routine)(void *);
  lurcher_value argument;
};

/* The symbolic results of threads that wait to be joined. The oldest gives way. */
enum { RESULTS = 64 };
static struct {
  pthread_t thread;
  lurcher_value value;
} results[RESULTS];
static uint32_t results_kept;

static void *keep_result(lurcher_value value) {
  if (value.node) {
    unsigned slot = lurcher_claim(&results_kept, 1) % RESULTS;
    results[slot].value = value;
    results[slot].thread = pthread_self();
  }
  return (void *)(uintptr_t)value.bits;
}

static void *run_thread(void *record) {
  struct start start = *(struct start *)record;
  free(record);
  lurcher_pass(start.routine, &start.argument, 1);
  void *result = start.routine((void *)(uintptr_t)start.argument.bits);
  return keep_result(lurcher_result(start.routine, 64, (uintptr_t)result));
}

int MODEL(pthread_create)(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument) {
  ENTER(pthread_create);
  lurcher_pin(ARGUMENT(2, routine));
  struct start *start = malloc(sizeof *start);
  if (!start)
    return EAGAIN;
  *start = (struct start){routine, ARGUMENT(3, argument)};
  int error = pthread_create(thread, attributes, run_thread, start);
  if (error)
    free(start);
  return error;
}

void MODEL(pthread_exit)(void *result) {
  ENTER(pthread_exit);
  pthread_exit(keep_result(ARGUMENT(0, result)));
}

int MODEL(pthread_join)(pthread_t thread, void **result) {
  ENTER(pthread_join);
  int error = pthread_join(thread, result);
  if (error || !result)
    return error;
  lurcher_clear(result, sizeof *result);
  for (int i = 0; i < RESULTS; i++) {
    if (results[i].thread != thread)
      continue;
    results[i].thread = 0;
    if (results[i].value.bits == (uintptr_t)*result)
      store_word(result, results[i].value);
  }
  return 0;
}

/* setjmp must save its caller's frame, so its model only jumps. Having a model is what
 * makes the caller look for a symbolic result. */
#define SETJMP(name)                                                                               \
  __attribute__((naked)) void MODEL(name)(void) { __asm__("jmp " #name "@PLT"); }

SETJMP(setjmp)
SETJMP(_setjmp)
SETJMP(__sigsetjmp)

/* The result is forwarded, since any of the three may have filled the buffer. */
static void send_jump_value(lurcher_value value) {
  lurcher_return(MODEL(_setjmp), lurcher_ite(is(value, 0), lurcher_concrete(32, 1), value));
  __lurcher_thread.forwarded = value.node != 0;
}

_Noreturn void __longjmp_chk(jmp_buf target, int value);

#define LONGJMP(name)                                                                              \
  void MODEL(name)(jmp_buf target, int value) {                                                    \
    ENTER(name);                                                                                   \
    send_jump_value(ARGUMENT(1, value));                                                           \
    name(target, value);                                                                           \
  }

LONGJMP(longjmp)
LONGJMP(_longjmp)
LONGJMP(siglongjmp)
LONGJMP(__longjmp_chk)
