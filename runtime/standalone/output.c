// Messages and artifacts. Signal handlers write both, so neither uses a stream or the heap.
#include "standalone/standalone.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int messages = STDERR_FILENO;

static bool write_all(int descriptor, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(descriptor, (const char *)data + done, size - done);
    if (written < 0 && errno != EINTR)
      return false;
    done += written < 0 ? 0 : (size_t)written;
  }
  return true;
}

static void say_list(const char *format, va_list values) {
  char text[3 * PATH_MAX];
  vsnprintf(text, sizeof text, format, values);
  write_all(messages, text, strlen(text));
}

void __lurcher_say(const char *format, ...) {
  va_list values;
  va_start(values, format);
  say_list(format, values);
  va_end(values);
}

void __lurcher_refuse(const char *format, ...) {
  fflush(NULL);
  __lurcher_say("ERROR: ");
  va_list values;
  va_start(values, format);
  say_list(format, values);
  va_end(values);
  __lurcher_say("\n");
  _exit(1);
}

char *__lurcher_format(const char *format, ...) {
  char *text;
  va_list values;
  va_start(values, format);
  if (vasprintf(&text, format, values) < 0)
    __lurcher_refuse("out of memory");
  va_end(values);
  return text;
}

void *__lurcher_resize(void *block, size_t size) {
  if (!(block = realloc(block, size)) && size)
    __lurcher_refuse("out of memory");
  return block;
}

void __lurcher_close_streams(void) {
  if (!(__lurcher_command.close_fd_mask & 3))
    return;
  int nowhere = open("/dev/null", O_WRONLY);
  if (__lurcher_command.close_fd_mask & 1)
    dup2(nowhere, STDOUT_FILENO);
  if (__lurcher_command.close_fd_mask & 2) {
    messages = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (__sanitizer_set_report_fd)
      __sanitizer_set_report_fd((void *)(intptr_t)messages);
    dup2(nowhere, STDERR_FILENO);
  }
  close(nowhere);
}

void __lurcher_restore_stderr(void) { dup2(messages, STDERR_FILENO); }

static void say_base64(const uint8_t *data, size_t size) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  enum { LONGEST = 256 };
  char text[2 * LONGEST] = "", *next = text;
  if (size > LONGEST)
    return;
  for (size_t at = 0; at < size; at += 3) {
    uint32_t group = 0;
    for (size_t i = 0; i < 3; i++)
      group = group << 8 | (at + i < size ? data[at + i] : 0);
    for (size_t i = 0; i < 4; i++)
      *next++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=';
  }
  __lurcher_say("Base64: %s\n", text);
}

void __lurcher_write_artifact(const char *kind, const uint8_t *data, size_t size) {
  const struct command *command = &__lurcher_command;
  const char *prefix = *command->artifact_prefix ? command->artifact_prefix : "./";
  char hash[41], name[PATH_MAX];
  __lurcher_sha1(data, size, hash);
  snprintf(name, sizeof name, "%s%s-%s", prefix, kind, hash);
  const char *path = *command->exact_artifact_path ? command->exact_artifact_path : name;
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  if (file < 0 || !write_all(file, data, size) || close(file) < 0)
    __lurcher_say("ERROR: cannot write %s: %s\n", path, strerror(errno));
  else
    __lurcher_say("artifact_prefix='%s'; Test unit written to %s\n", prefix, path);
  say_base64(data, size);
}
