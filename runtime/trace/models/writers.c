/* Functions whose results owe nothing to the input's nodes. A load drops the node of
 * a byte that changed, but a byte that is overwritten with its own value would keep it. */
#include "model.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static char *fresh_string(const char *text) {
  if (text)
    lurcher_clear(text, strlen(text) + 1);
  return (char *)text;
}

static ssize_t fresh_bytes(void *bytes, ssize_t size) {
  if (size > 0)
    lurcher_clear(bytes, size);
  return size;
}

static struct tm *fresh_time(struct tm *time) {
  if (time)
    lurcher_clear(time, sizeof *time);
  return time;
}

char *MODEL(getcwd)(char *to, size_t size) { return fresh_string(getcwd(to, size)); }

char *MODEL(realpath)(const char *path, char *to) { return fresh_string(realpath(path, to)); }

const char *MODEL(inet_ntop)(int family, const void *address, char *to, socklen_t size) {
  return fresh_string(inet_ntop(family, address, to, size));
}

ssize_t MODEL(readlink)(const char *path, char *to, size_t size) {
  return fresh_bytes(to, readlink(path, to, size));
}

size_t MODEL(strftime)(char *to, size_t size, const char *format, const struct tm *time) {
  size_t length = strftime(to, size, format, time);
  lurcher_clear(to, smaller(length + 1, size));
  return length;
}

struct tm *MODEL(gmtime_r)(const time_t *time, struct tm *to) {
  return fresh_time(gmtime_r(time, to));
}

struct tm *MODEL(localtime_r)(const time_t *time, struct tm *to) {
  return fresh_time(localtime_r(time, to));
}

int MODEL(clock_gettime)(clockid_t clock, struct timespec *to) {
  lurcher_clear(to, sizeof *to);
  return clock_gettime(clock, to);
}
