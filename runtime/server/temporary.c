// Landlock cannot open /tmp to a program without opening the user's files there. So
// where /tmp refuses one of these functions, it uses the working folder, a scratch copy.
#define _GNU_SOURCE
#include "server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int make_file(char *name, int suffix_length, int flags) {
  // Of one length, since the name is changed in place.
  static const char refused[] = "/tmp/", here[] = "././/";
  enum { PREFIX = sizeof here - 1, RANDOM = 6 };
  int file = mkostemps64(name, suffix_length, flags);
  if (file >= 0 || errno != EACCES || !__lurcher_shared || strncmp(name, refused, PREFIX) != 0)
    return file;
  memcpy(name, here, PREFIX);
  memset(name + strlen(name) - suffix_length - RANDOM, 'X', RANDOM);
  return mkostemps64(name, suffix_length, flags);
}

__attribute__((weak)) int mkstemp(char *name) { return make_file(name, 0, 0); }
__attribute__((weak)) int mkostemp(char *name, int flags) { return make_file(name, 0, flags); }
__attribute__((weak)) int mkstemps(char *name, int suffix) { return make_file(name, suffix, 0); }

__attribute__((weak)) char *mkdtemp(char *name) {
  int file = make_file(name, 0, 0);
  if (file < 0)
    return NULL;
  SYS(SYS_close, file);
  SYS(SYS_unlink, name);
  long error = SYS(SYS_mkdir, name, 0700);
  if (error)
    errno = (int)-error;
  return error ? NULL : name;
}

__attribute__((weak)) FILE *tmpfile(void) {
  char name[] = "/tmp/tmpfXXXXXX";
  int file = make_file(name, 0, 0);
  if (file < 0)
    return NULL;
  SYS(SYS_unlink, name);
  return fdopen(file, "w+b");
}

__attribute__((weak, alias("mkstemp"))) int mkstemp64(char *name);
__attribute__((weak, alias("mkostemp"))) int mkostemp64(char *name, int flags);
__attribute__((weak, alias("mkstemps"))) int mkstemps64(char *name, int suffix);
__attribute__((weak, alias("tmpfile"))) FILE *tmpfile64(void);
