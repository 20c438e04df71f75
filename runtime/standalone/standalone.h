// The main function of a user's own program linked with -fsanitize=fuzzer. It takes
// libFuzzer's command line, runs given inputs itself, and leaves the rest to lurcher.
#ifndef LURCHER_STANDALONE_H
#define LURCHER_STANDALONE_H

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The user's sanitizers, if any, define these.
__attribute__((weak)) void __asan_init(void);
__attribute__((weak)) int __lsan_do_recoverable_leak_check(void);
__attribute__((weak)) void __msan_scoped_disable_interceptor_checks(void);
__attribute__((weak)) void __msan_scoped_enable_interceptor_checks(void);
__attribute__((weak)) void __msan_unpoison_param(size_t count);
__attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                          void (*on_free)(const volatile void *));
__attribute__((weak)) int __sanitizer_acquire_crash_state(void);
__attribute__((weak)) void __sanitizer_print_stack_trace(void);
__attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)(void));
__attribute__((weak)) void __sanitizer_set_report_fd(void *descriptor);

// The flags: name, default and meaning. internal/cli/libfuzzer.go takes them by these names.
#define LURCHER_FLAGS(NUMBER, TEXT)                                                                \
  NUMBER(runs, -1, "Stop after this many runs. With 0, only run the corpus")                       \
  NUMBER(max_total_time, 0, "Stop after this many seconds")                                        \
  NUMBER(max_len, 0, "The longest input. With 0, that of the corpus or 4096 bytes")                \
  TEXT(dict, "A dictionary file")                                                                  \
  NUMBER(seed, 0, "The number that random choices start from. With 0, a random one")               \
  NUMBER(timeout, 1200, "The seconds that one run may take, or 0 for no limit")                    \
  NUMBER(rss_limit_mb, 2048, "The memory that the process may use, or 0 for no limit")             \
  NUMBER(malloc_limit_mb, 0, "The size at which an allocation fails the run. With 0, as above")    \
  NUMBER(detect_leaks, 1, "Look for leaks after each run")                                         \
  NUMBER(jobs, 0, "Run this many jobs, each with its output in fuzz-JOB.log")                      \
  NUMBER(workers, 0, "The jobs that run at once. With 0, half the cores")                          \
  NUMBER(reload, 1, "Take up the inputs that others add to the first folder")                      \
  NUMBER(fork, 0, "Fuzz on this many cores, and go on after what the next three ignore")           \
  NUMBER(ignore_crashes, 0, "With -fork, go on after a crash or a leak")                           \
  NUMBER(ignore_timeouts, 1, "With -fork, go on after a time-out")                                 \
  NUMBER(ignore_ooms, 1, "With -fork, go on after a run that needs too much memory")               \
  NUMBER(merge, 0, "Copy to the first folder the inputs of the others that add coverage")          \
  NUMBER(set_cover_merge, 0, "The same as -merge")                                                 \
  NUMBER(minimize_crash, 0, "Shrink a failing file, within -runs or -max_total_time")              \
  TEXT(artifact_prefix, "What the name of a failing input's file starts with")                     \
  TEXT(exact_artifact_path, "The whole name of that file")                                         \
  NUMBER(create_missing_dirs, 0, "Make the first folder, and that of the artifacts")               \
  NUMBER(error_exitcode, 77, "The exit status for a failure that no sanitizer ends")               \
  NUMBER(timeout_exitcode, 70, "The exit status for a time-out")                                   \
  NUMBER(print_final_stats, 0, "Print statistics at the end")                                      \
  NUMBER(verbosity, 1, "With 0, print no progress")                                                \
  NUMBER(close_fd_mask, 0, "Discard the harness's standard output (1), error (2) or both (3)")     \
  NUMBER(ignore_remaining_args, 0, "Leave all later arguments to LLVMFuzzerInitialize")            \
  NUMBER(allow_network, 0, "Lurcher's own: let the harness use the network while it is fuzzed")    \
  TEXT(allow_writes, "Lurcher's own: a folder that the harness may change while it is fuzzed")     \
  NUMBER(help, 0, "Print this")

#define DECLARE_NUMBER(name, preset, meaning) long long name;
#define DECLARE_TEXT(name, meaning) const char *name;

struct command {
  LURCHER_FLAGS(DECLARE_NUMBER, DECLARE_TEXT)
  bool has_flags;
  const char **paths;
  int path_count;
  // The arguments and the working folder, before LLVMFuzzerInitialize could change them.
  char **arguments, *folder;
};

#pragma GCC visibility push(hidden)

// flags.c
extern struct command __lurcher_command;
void __lurcher_parse_flags(int count, char **arguments, bool quietly);
void __lurcher_print_help(const char *program);
// Calls visit with each flag as --name=value, in new memory.
void __lurcher_list_flags(void (*visit)(char *flag));

// output.c. Messages go to the standard error that the program started with.
__attribute__((format(printf, 1, 2))) void __lurcher_say(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void __lurcher_refuse(const char *format, ...);
__attribute__((format(printf, 1, 2))) char *__lurcher_format(const char *format, ...);
void *__lurcher_resize(void *block, size_t size);
void __lurcher_close_streams(void);
void __lurcher_restore_stderr(void);
void __lurcher_write_artifact(const char *kind, const uint8_t *data, size_t size);

// sha1.c
void __lurcher_sha1(const uint8_t *data, size_t size, char hex[41]);

// engine.c. The mode is one of those in internal/libfuzzer.
_Noreturn void __lurcher_hand_over(const char *mode);
void __lurcher_prepare_engine(const char *mode);
// Has lurcher run the inputs on the sanitize program, if that was prepared, and returns the
// exit status for their failure, or 0. A signal handler may call it.
int __lurcher_check_inputs(bool crashed);

// watch.c. on_failure hears of a run's failure, by its artifact's kind, before the process ends.
void __lurcher_watch_runs(void (*on_failure)(const char *kind, const uint8_t *data, size_t size));
void __lurcher_run(const uint8_t *data, size_t size);
void __lurcher_print_stats(void);
unsigned __lurcher_milliseconds(void);

#pragma GCC visibility pop

#endif
