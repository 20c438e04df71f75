/* Functions whose results owe nothing to the input's nodes. A load drops the node of
 * a byte that changed, but a byte that is overwritten with its own value would keep it. */
#include "model.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/time.h>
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

int MODEL(inet_pton)(int family, const char *text, void *to) {
  if (lurcher_any_symbolic(text, 1))
    lurcher_loss(LOSS_UNINSTRUMENTED);
  int status = inet_pton(family, text, to);
  if (status == 1)
    lurcher_clear(to, family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr));
  return status;
}

ssize_t MODEL(recv)(int descriptor, void *to, size_t size, int flags) {
  ssize_t got = recv(descriptor, to, size, flags);
  fresh_bytes(to, got < 0 ? 0 : smaller(got, size));
  return got;
}

ssize_t MODEL(getrandom)(void *to, size_t size, unsigned flags) {
  return fresh_bytes(to, getrandom(to, size, flags));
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

char *MODEL(ctime_r)(const time_t *time, char *to) { return fresh_string(ctime_r(time, to)); }

char *MODEL(asctime_r)(const struct tm *time, char *to) {
  return fresh_string(asctime_r(time, to));
}

int MODEL(gettimeofday)(struct timeval *to, void *zone) {
  lurcher_clear(to, sizeof *to);
  return gettimeofday(to, zone);
}

int MODEL(clock_gettime)(clockid_t clock, struct timespec *to) {
  lurcher_clear(to, sizeof *to);
  return clock_gettime(clock, to);
}
