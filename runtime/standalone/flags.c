// Reads libFuzzer's command line.
#include "standalone/standalone.h"

#include <stdlib.h>
#include <string.h>

#define PRESET_NUMBER(name, preset, meaning) .name = preset,
#define PRESET_TEXT(name, meaning) .name = "",
struct command __lurcher_command = {LURCHER_FLAGS(PRESET_NUMBER, PRESET_TEXT)};

#define NUMBER_ROW(name, preset, meaning) {#name, #preset, meaning, &__lurcher_command.name, NULL},
#define TEXT_ROW(name, meaning) {#name, "", meaning, NULL, &__lurcher_command.name},
static const struct flag {
  const char *name, *preset, *meaning;
  long long *number;
  const char **text;
} flags[] = {LURCHER_FLAGS(NUMBER_ROW, TEXT_ROW){NULL, NULL, NULL, NULL, NULL}};

// Returns what follows "-name=", or NULL.
static const char *value_of(const char *argument, const char *name) {
  size_t length = strlen(name);
  bool matches = strncmp(argument + 1, name, length) == 0 && argument[1 + length] == '=';
  return matches ? argument + length + 2 : NULL;
}

static const struct flag *find_flag(const char *argument) {
  for (const struct flag *flag = flags; flag->name; flag++)
    if (value_of(argument, flag->name))
      return flag;
  return NULL;
}

// These ask for another job than fuzzing, so to go on without them would be wrong.
static void refuse_other_jobs(const char *argument) {
  static const char *const names[] = {"cleanse_crash", "analyze_dict", "collect_data_flow"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    const char *value = value_of(argument, names[i]);
    if (value && *value && strcmp(value, "0") != 0)
      __lurcher_refuse("Lurcher cannot do -%s: build the harness with clang for that", names[i]);
  }
}

static void take_flag(const char *argument, bool quietly) {
  const struct flag *flag = find_flag(argument);
  __lurcher_command.has_flags = true;
  if (!flag) {
    refuse_other_jobs(argument);
    if (!quietly)
      __lurcher_say("WARNING: unrecognized flag '%s' has no effect; -help=1 lists the flags that "
                    "Lurcher takes, each as -name=value\n",
                    argument);
    return;
  }
  const char *value = value_of(argument, flag->name);
  if (flag->text) {
    *flag->text = value;
    return;
  }
  char *end;
  *flag->number = strtoll(value, &end, 10);
  if ((*end || end == value) && !quietly)
    __lurcher_say("WARNING: '%s' is taken as -%s=%lld: give a whole number\n", argument, flag->name,
                  *flag->number);
}

static void pass_over(const char *argument) {
  if (find_flag(argument + 1))
    __lurcher_say("WARNING: did you mean '%s' (single dash)?\n", argument + 1);
  else
    __lurcher_say("INFO: '%s' is left to LLVMFuzzerInitialize, as are all flags that start with "
                  "'--'\n",
                  argument);
}

void __lurcher_parse_flags(int count, char **arguments, bool quietly) {
  struct command *command = &__lurcher_command;
  command->paths = __lurcher_resize(NULL, (size_t)(count + 1) * sizeof *command->paths);
  for (int i = 1; i < count && !command->ignore_remaining_args; i++) {
    const char *argument = arguments[i];
    if (argument[0] != '-')
      command->paths[command->path_count++] = argument;
    else if (strcmp(argument, "-help") == 0)
      command->help = 1;
    else if (argument[1] != '-')
      take_flag(argument, quietly);
    else if (!quietly)
      pass_over(argument);
  }
  command->merge |= command->set_cover_merge;
  if (command->malloc_limit_mb <= 0)
    command->malloc_limit_mb = command->rss_limit_mb;
  if (command->ignore_crashes && command->fork <= 0 && !quietly)
    __lurcher_say("WARNING: -ignore_crashes has no effect without -fork\n");
  if (command->workers > 0 && command->jobs <= 0 && !quietly)
    __lurcher_say("WARNING: -workers has no effect without -jobs\n");
}

void __lurcher_print_help(const char *program) {
  __lurcher_say("Usage:\n\n"
                "%s [-flag=value ...] [FOLDER ...]\n"
                "  Fuzzes with Lurcher until the first bug. New inputs go to the first folder.\n"
                "%s [-flag=value ...] FILE ...\n"
                "  Runs the files.\n\n"
                "Flags, with their defaults, as in libFuzzer:\n",
                program, program);
  for (const struct flag *flag = flags; flag->name; flag++)
    __lurcher_say(" %-22s\t%s\t%s.\n", flag->name, flag->preset, flag->meaning);
  __lurcher_say("\nFlags that start with '--' are left to LLVMFuzzerInitialize.\n");
}

void __lurcher_list_flags(void (*visit)(char *flag)) {
  for (const struct flag *flag = flags; flag->name; flag++) {
    if (flag->number)
      visit(__lurcher_format("--%s=%lld", flag->name, *flag->number));
    else if (**flag->text)
      visit(__lurcher_format("--%s=%s", flag->name, *flag->text));
  }
}
