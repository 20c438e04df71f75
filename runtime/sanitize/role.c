// The sanitize program's part in the fork server: it records each failed check,
// and turns an ASan report into the fault that ends the run.
#include "sanitize/sanitize.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool serving;
// Whether the report under way is the run's first failure.
static bool reporting;
// ASan's report does not give the address of a bad free.
static __thread const volatile void *last_freed;

static void print_once(uint32_t check, uint64_t left, uint64_t right) {
  static uint8_t *printed;
  if (!printed)
    printed = calloc(__lurcher_check_count, 1);
  if (!printed || printed[check])
    return;
  printed[check] = 1;
  fprintf(stderr, "lurcher: check %u failed on %#" PRIx64 " and %#" PRIx64 "\n", check, left,
          right);
  __lurcher_show_to_debugger(check);
}

RARE_CALL void __lurcher_check_failed(uint32_t check, uint64_t left, uint64_t right) {
  if (!__lurcher_shared)
    print_once(check, left, right);
  if (serving)
    __lurcher_add_hit(check, left, right, __builtin_return_address(0));
}

// The driver alone sets the options. These replace the program's own.
const char *__asan_default_options(void) { return ""; }
const char *__lsan_default_options(void) { return ""; }
const char *__ubsan_default_options(void) { return ""; }
const char *__asan_default_suppressions(void) { return ""; }

static bool is_about_a_free(const char *description) {
  return __builtin_strstr(description, "-free") || __builtin_strstr(description, "-mismatch");
}

// ASan has now printed its report and released its locks. Dying here forestalls
// the program's own death callback.
static void after_report(const char *text) {
  (void)text;
  struct lurcher_fault *fault = &__lurcher_shared->fault;
  if (reporting) {
    if (!fault->address && is_about_a_free(fault->description))
      fault->address = (uintptr_t)last_freed;
    __lurcher_describe_object(fault);
    if (has_option(LURCHER_RECOVER) && __lurcher_pass_fault())
      return;
  }
  __lurcher_die(SIGABRT);
}

// ASan calls this before it prints a report.
void __asan_on_error(void) {
  if (!serving)
    return;
  __asan_set_error_report_callback(after_report);
  reporting = __lurcher_claim_failure(SIGABRT);
  if (!reporting)
    return;
  uintptr_t top = (uintptr_t)__asan_get_report_pc();
  top = (top ? top : (uintptr_t)__builtin_return_address(0)) - 1;
  __lurcher_record_fault(__asan_get_report_description(), top,
                         (uintptr_t)__asan_get_report_address(), __asan_get_report_access_size(),
                         __asan_get_report_access_type());
}

static void on_free(const volatile void *block) { last_freed = block; }

// This comes before any constructor, so the leak check comes after every destructor.
static void watch_heap(void) {
  __lurcher_allocation_setup();
  __sanitizer_install_malloc_and_free_hooks(__lurcher_note_allocation, on_free);
  atexit(__lurcher_check_leaks_at_exit);
}

__attribute__((used, section(".preinit_array"))) static void (*const run_early)(void) = watch_heap;

__attribute__((noinline)) static void __lurcher_fail_by_exit(const char *function,
                                                             bool in_handler) {
  (void)in_handler;
  if (__lurcher_claim_failure(SIGABRT))
    __lurcher_record_fault(function, 0, 0, 0, false);
  __lurcher_die(SIGABRT);
}

static void setup(void) {
  __lurcher_shared->control.dirty = true;
  serving = true;
}

const struct lurcher_role __lurcher_role = {
    .setup = setup,
    .clear = __lurcher_clear_hits,
    .test = __lurcher_test_input,
    .tested = __lurcher_check_harness_leaks,
    .harness_exits = __lurcher_fail_by_exit,
};
