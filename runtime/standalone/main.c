// Decides what the command line asks for, and runs the files or the corpus that it names.
#include "standalone/standalone.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

// Custom mutators refer to this, but nothing here calls them.
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit) {
  (void)data;
  return size < limit ? size : limit;
}

static const char standard_input[] = "/dev/stdin";

static struct input {
  char *path;
  off_t size;
} *corpus;
static size_t corpus_size;

// lurcher starts the program again, for one job of -jobs or to replay a list of files.
static struct {
  bool is_job;
  char *list;
  int verdict;
  size_t index;
} again;

static uint8_t *read_file(const char *path, size_t *size) {
  int file = path == standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  uint8_t *data = NULL;
  size_t room = 0;
  *size = 0;
  for (ssize_t got = 1; got != 0; *size += got > 0 ? (size_t)got : 0) {
    if (*size == room)
      data = __lurcher_resize(data, room = 2 * room + 4096);
    if (file < 0 || ((got = read(file, data + *size, room - *size)) < 0 && errno != EINTR))
      __lurcher_refuse("cannot read %s: %s", path, strerror(errno));
  }
  close(file);
  return data;
}

static void run_file(const char *path, long long times) {
  size_t size;
  uint8_t *data = read_file(path, &size);
  if (__lurcher_command.max_len > 0 && (long long)size > __lurcher_command.max_len)
    size = (size_t)__lurcher_command.max_len;
  while (times-- > 0)
    __lurcher_run(data, size);
  free(data);
}

// Without AddressSanitizer in this program, the sanitize program sees the inputs too.
static void begin_runs(const char *check_mode,
                       void (*on_failure)(const char *, const uint8_t *, size_t)) {
  if (check_mode && !__asan_init)
    __lurcher_prepare_engine(check_mode);
  __lurcher_close_streams();
  __lurcher_watch_runs(on_failure);
}

static int end_runs(void) {
  int status = __lurcher_check_inputs(false);
  __lurcher_print_stats();
  return status;
}

static void write_verdict(const char *kind, const uint8_t *data, size_t size) {
  (void)data, (void)size;
  char text[64];
  int length = snprintf(text, sizeof text, "%s %zu\n", kind, again.index);
  if (write(again.verdict, text, (size_t)length) < 0)
    __lurcher_say("ERROR: cannot write to %s\n", again.list);
}

// The list holds paths that each end in a zero byte. A failure is appended to it.
static int replay_list(void) {
  size_t size;
  char *paths = (char *)read_file(again.list, &size);
  again.verdict = open(again.list, O_WRONLY | O_APPEND | O_CLOEXEC);
  __lurcher_command.print_final_stats = 0;
  begin_runs(NULL, write_verdict);
  for (char *path = paths; path < paths + size; path += strlen(path) + 1, again.index++)
    run_file(path, 1);
  free(paths);
  return 0;
}

static int run_files(void) {
  const struct command *command = &__lurcher_command;
  long long times = command->runs > 0 ? command->runs : 1;
  begin_runs("check-files", NULL);
  __lurcher_say("%s: Running %d inputs %lld time(s) each.\n", command->arguments[0],
                command->path_count, times);
  for (int i = 0; i < command->path_count; i++) {
    unsigned began = __lurcher_milliseconds();
    __lurcher_say("Running: %s\n", command->paths[i]);
    run_file(command->paths[i], times);
    __lurcher_say("Executed %s in %u ms\n", command->paths[i], __lurcher_milliseconds() - began);
  }
  return end_runs();
}

static int add_to_corpus(const char *path, const struct stat *status, int type, struct FTW *place) {
  if (type == FTW_D && place->level > 0 && path[place->base] == '.')
    return FTW_SKIP_SUBTREE;
  if (type == FTW_DNR)
    __lurcher_refuse("cannot read the folder %s", path);
  if (type == FTW_F && S_ISREG(status->st_mode)) {
    if ((corpus_size & (corpus_size + 1)) == 0)
      corpus = __lurcher_resize(corpus, 2 * (corpus_size + 1) * sizeof *corpus);
    corpus[corpus_size++] = (struct input){__lurcher_format("%s", path), status->st_size};
  }
  return FTW_CONTINUE;
}

static int by_size(const void *left, const void *right) {
  const struct input *a = left, *b = right;
  return a->size != b->size ? (a->size < b->size ? -1 : 1) : strcmp(a->path, b->path);
}

// As in libFuzzer, the empty input comes first and then the smallest.
static int run_corpus(void) {
  const struct command *command = &__lurcher_command;
  enum { OPEN_FOLDERS = 16 };
  for (int i = 0; i < command->path_count; i++)
    if (nftw(command->paths[i], add_to_corpus, OPEN_FOLDERS, FTW_ACTIONRETVAL) < 0)
      __lurcher_refuse("cannot read %s: %s", command->paths[i], strerror(errno));
  if (corpus_size)
    qsort(corpus, corpus_size, sizeof *corpus, by_size);
  begin_runs("check-corpus", __lurcher_write_artifact);
  __lurcher_run((const uint8_t *)"", 0);
  for (size_t i = 0; i < corpus_size; i++)
    run_file(corpus[i].path, 1);
  if (command->verbosity)
    __lurcher_say("Done %zu runs in %u second(s)\n", corpus_size + 1,
                  __lurcher_milliseconds() / 1000);
  return end_runs();
}

static bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void require_folder(const char *path, size_t length) {
  char *folder = __lurcher_format("%.*s/", (int)length, path);
  for (char *end = folder; __lurcher_command.create_missing_dirs && (end = strchr(end + 1, '/'));) {
    *end = 0;
    mkdir(folder, 0777);
    *end = '/';
  }
  folder[length] = 0;
  if (!is_folder(folder))
    __lurcher_refuse("The required directory \"%s\" does not exist: make it, or give "
                     "-create_missing_dirs=1",
                     folder);
  free(folder);
}

static void require_folder_of(const char *path) {
  const char *slash = strrchr(path, '/');
  if (slash)
    require_folder(path, (size_t)(slash + 1 - path));
}

// Returns how many of the paths are folders.
static int check_paths(void) {
  const struct command *command = &__lurcher_command;
  int folders = 0;
  for (int i = 0; i < command->path_count; i++) {
    const char *path = command->paths[i];
    if (i == 0 && command->create_missing_dirs && access(path, F_OK) < 0)
      require_folder(path, strlen(path));
    if (access(path, F_OK) < 0)
      __lurcher_refuse("The required directory or file \"%s\" does not exist", path);
    folders += is_folder(path);
  }
  require_folder_of(command->artifact_prefix);
  require_folder_of(command->exact_artifact_path);
  if (*command->dict && access(command->dict, R_OK) < 0)
    __lurcher_refuse("cannot read -dict=%s: %s", command->dict, strerror(errno));
  return folders;
}

// A file or a pipe with data is an input. The terminal, /dev/null and the idle pipe of a
// script's runner are not.
static bool has_standard_input(void) {
  enum { PATIENCE_MS = 2000 };
  struct stat status;
  struct pollfd stream = {.fd = STDIN_FILENO, .events = POLLIN};
  if (fstat(STDIN_FILENO, &status) < 0)
    return false;
  if (!S_ISFIFO(status.st_mode))
    return S_ISREG(status.st_mode);
  if (poll(&stream, 1, PATIENCE_MS) > 0 && (stream.revents & POLLIN))
    return true;
  __lurcher_say("INFO: the pipe on standard input has no data, so this fuzzes; to wait for it, "
                "name the file /dev/stdin\n");
  return false;
}

static void remember_start(int count, char **arguments) {
  struct command *command = &__lurcher_command;
  command->folder = getcwd(NULL, 0);
  command->folder = command->folder ? command->folder : ".";
  command->arguments = __lurcher_resize(NULL, (size_t)(count + 1) * sizeof *arguments);
  for (int i = 0; i <= count; i++)
    command->arguments[i] = i < count ? __lurcher_format("%s", arguments[i]) : NULL;
  const char *list = getenv("LURCHER_REPLAY");
  again.list = list ? __lurcher_format("%s", list) : NULL;
  again.is_job = getenv("LURCHER_JOB");
  unsetenv("LURCHER_REPLAY");
  unsetenv("LURCHER_JOB");
}

__attribute__((weak)) int main(int argc, char **argv) {
  struct command *command = &__lurcher_command;
  remember_start(argc, argv);
  if (LLVMFuzzerInitialize) {
    if (__msan_unpoison_param)
      __msan_unpoison_param(2);
    LLVMFuzzerInitialize(&argc, &argv);
  }
  // MemorySanitizer does not see this code write its variables.
  if (__msan_scoped_disable_interceptor_checks)
    __msan_scoped_disable_interceptor_checks();
  __lurcher_parse_flags(argc, argv, again.list);
  if (again.list)
    return replay_list();
  if (command->help) {
    __lurcher_print_help(argv[0]);
    return 0;
  }
  int folders = check_paths();
  if (command->jobs > 0 && !again.is_job)
    __lurcher_hand_over("jobs");
  if (command->minimize_crash)
    __lurcher_hand_over("minimize");
  if (!command->has_flags && !command->path_count && has_standard_input())
    command->paths[command->path_count++] = standard_input;
  if (command->path_count && !folders)
    return run_files();
  if (command->merge)
    __lurcher_hand_over("merge");
  if (command->runs == 0 || (folders && !is_folder(command->paths[0])))
    return run_corpus();
  __lurcher_hand_over("fuzz");
}
