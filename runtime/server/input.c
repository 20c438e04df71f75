// The input file. The program may rewrite, rename or delete it in any run.
#define _GNU_SOURCE
#include "server/server.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITER = LURCHER_WRITER_DESCRIPTOR, MODE = 0600 };

static char path[PATH_MAX];

const char *__lurcher_input_path(void) {
  if (!path[0]) {
    const char *name = getenv("LURCHER_INPUT");
    if (name)
      strncpy(path, name, sizeof path - 1);
  }
  return path[0] ? path : NULL;
}

static void open_at(int descriptor, int flags) {
  long opened = SYS(SYS_open, path, flags, MODE);
  if (opened < 0)
    __lurcher_fail("open the input file", opened);
  if (opened == descriptor)
    return;
  SYS(SYS_dup3, opened, descriptor, flags & O_CLOEXEC);
  SYS(SYS_close, opened);
}

static void create(void) {
  struct stat64 status = {0};
  SYS(SYS_unlink, path);
  open_at(WRITER, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC);
  SYS(SYS_fchmod, WRITER, MODE);
  SYS(SYS_fstat64, WRITER, &status);
  __lurcher_shared->control.inode = status.st_ino;
  if (__lurcher_shared->control.options & LURCHER_USE_STDIN)
    open_at(STDIN_FILENO, O_RDONLY);
}

static long fill(const uint8_t *data, size_t size) {
  for (size_t done = 0; done < size;) {
    long written = SYS(SYS_pwrite64, WRITER, data + done, size - done, done);
    if (written < 0)
      return written;
    done += (size_t)written;
  }
  return 0;
}

void __lurcher_place_input(const uint8_t *data, size_t size) {
  size = __lurcher_file_size(data, size);
  struct stat64 status = {0};
  if (SYS(SYS_lstat64, path, &status) < 0 || status.st_ino != __lurcher_shared->control.inode ||
      status.st_mode != (S_IFREG | MODE)) {
    if (__lurcher_is_runner)
      exit_now(0); // a new file needs new descriptors, in the server too
    create();
    status.st_size = 0;
  }
  long error = fill(data, size);
  if (!error && (size_t)status.st_size > size)
    error = SYS(SYS_ftruncate, WRITER, size);
  if (error && __lurcher_is_runner)
    exit_now(0); // the program closed our descriptor; the server still has it
  if (error)
    __lurcher_fail("write the input file", error);
  if (__lurcher_shared->control.options & LURCHER_USE_STDIN)
    SYS(SYS_lseek, STDIN_FILENO, 0, SEEK_SET);
}
