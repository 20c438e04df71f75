// Finds lurcher, and gives it the work that needs the derived programs.
#include "standalone/standalone.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// The path of the lurcher that links the program.
#ifndef LURCHER_PATH
#define LURCHER_PATH ""
#endif

enum { CRASHED_WORD = 2 };

static struct {
  char *program, *path, **words;
  size_t word_count;
} engine;

static void add_word(char *word) {
  engine.words = __lurcher_resize(engine.words, (engine.word_count + 2) * sizeof word);
  engine.words[engine.word_count++] = word;
  engine.words[engine.word_count] = NULL;
}

// On another machine, a stranger may have put anything at that path.
static bool is_trusted(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
         (status.st_uid == 0 || status.st_uid == geteuid());
}

// The last resort has no slash, and so is sought on PATH.
static char *find_lurcher(void) {
  if (is_trusted(LURCHER_PATH))
    return LURCHER_PATH;
  char *beside = __lurcher_format(
      "%.*s/lurcher", (int)(strrchr(engine.program, '/') - engine.program), engine.program);
  if (strcmp(beside, engine.program) != 0 && is_trusted(beside))
    return beside;
  free(beside);
  return "lurcher";
}

void __lurcher_prepare_engine(const char *mode) {
  const struct command *command = &__lurcher_command;
  if (!(engine.program = realpath("/proc/self/exe", NULL)) &&
      !(engine.program = realpath(command->arguments[0], NULL)))
    __lurcher_refuse("cannot find this program's own file: %s", strerror(errno));
  engine.path = find_lurcher();
  add_word("lurcher");
  add_word("libfuzzer");
  add_word("--crashed=false"); // at CRASHED_WORD
  add_word(__lurcher_format("--mode=%s", mode));
  add_word(__lurcher_format("--program=%s", engine.program));
  add_word(__lurcher_format("--folder=%s", command->folder));
  add_word(__asan_init                      ? "--sanitizer=address"
           : __sanitizer_set_death_callback ? "--sanitizer=other"
                                            : "--sanitizer=none");
  __lurcher_list_flags(add_word);
  for (int i = 0; i < command->path_count; i++)
    add_word(__lurcher_format("--path=%s", command->paths[i]));
  add_word("--");
  for (char **argument = command->arguments; *argument; argument++)
    add_word(*argument);
}

void __lurcher_hand_over(const char *mode) {
  __lurcher_prepare_engine(mode);
  fflush(NULL);
  execvp(engine.path, engine.words);
  __lurcher_refuse("this needs lurcher, which cannot be run (%s): put it on PATH, or beside %s",
                   strerror(errno), engine.program);
}

int __lurcher_check_inputs(bool crashed) {
  if (!engine.words)
    return 0;
  if (crashed)
    engine.words[CRASHED_WORD] = "--crashed=true";
  __lurcher_restore_stderr();
  pid_t child;
  int status = 0, error = posix_spawnp(&child, engine.path, NULL, NULL, engine.words, environ);
  if (error) {
    __lurcher_say("WARNING: memory was not checked, since this build has no AddressSanitizer and "
                  "lurcher is not on PATH or beside %s\n",
                  engine.program);
    return 0;
  }
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
