// Obeys a list of steps such as "write a;read b". It aborts if one fails. In a path,
// a first @ stands for the input file and $ for $TMPDIR.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int put(const char *path, int flags, const char *text) {
  int file = open(path, O_WRONLY | flags, 0644);
  return file >= 0 && write(file, text, strlen(text)) > 0 && close(file) == 0;
}

static int holds(const char *path, const char *text) {
  char content[32] = "";
  int file = open(path, O_RDONLY);
  return file >= 0 && read(file, content, sizeof content - 1) >= 0 && close(file) == 0 &&
         strcmp(content, text) == 0;
}

static int fill(const char *path) {
  int file = open(path, O_WRONLY | O_CREAT, 0644);
  int limited = ftruncate(file, 1 << 30) != 0;
  if (!limited) {
    ftruncate(file, 0);
    for (off_t size = 0; !limited && size < 1 << 30; size += 1 << 24)
      limited = fallocate(file, 0, size, 1 << 24) != 0;
  }
  close(file);
  return limited;
}

static int nest(char *path) {
  for (int depth = 0; depth < 100; depth++, strcat(path, "/d"))
    if (mkdir(path, 0755))
      return 0;
  return 1;
}

static int reach(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, path, sizeof address.sun_path - 1);
  return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address) == 0;
}

static int use_temporary_files(void) {
  char file[] = "/tmp/writer-XXXXXX", folder[] = "/tmp/writer-XXXXXX";
  return tmpfile() && mkstemp(file) >= 0 && put(file, 0, "written") && holds(file, "written") &&
         mkdtemp(folder) && rmdir(folder) == 0 && unlink(file) == 0;
}

static int step(const char *verb, char *path) {
#define IS(word) (strcmp(verb, word) == 0)
  struct stat status;
  if (IS("write")) return put(path, O_CREAT | O_TRUNC, "written");
  if (IS("create")) return put(path, O_CREAT | O_EXCL, "written");
  if (IS("append")) return put(path, O_APPEND, "more");
  if (IS("original")) return holds(path, "original");
  if (IS("written")) return holds(path, "written");
  if (IS("absent")) return lstat(path, &status) != 0;
  if (IS("remove")) return remove(path) == 0;
  if (IS("rename")) return rename(path, "renamed") == 0;
  if (IS("truncate")) return truncate(path, 0) == 0;
  if (IS("chmod")) return chmod(path, 0) == 0;
  if (IS("touch")) return utimensat(AT_FDCWD, path, NULL, 0) == 0;
  if (IS("mkdir")) return mkdir(path, 0755) == 0;
  if (IS("hold")) return open(path, O_RDONLY) >= 0;
  if (IS("fill")) return fill(path);
  if (IS("nest")) return nest(path);
  if (IS("temporary")) return use_temporary_files();
  if (IS("connect")) return reach(path);
  return 0;
}

static int obey(const char *steps, const char *input) {
  char verb[16], word[512], path[1024];
  for (int used; sscanf(steps, "%15s %511[^;]%n", verb, word, &used) == 2;) {
    if (word[0] == '@' || word[0] == '$')
      snprintf(path, sizeof path, "%s%s", word[0] == '@' ? input : getenv("TMPDIR"), word + 1);
    else
      strcpy(path, word);
    if (!step(verb, path))
      return 0;
    steps += used + (steps[used] == ';');
  }
  return 1;
}

__attribute__((constructor)) static void at_start(void) {
  if (getenv("AT_START"))
    obey(getenv("AT_START"), "");
}

#ifdef HARNESS
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int calls;
  char steps[2048] = "";
  memcpy(steps, data, size < sizeof steps ? size : sizeof steps - 1);
  if (calls++ == 0 && getenv("AT_FIRST_CALL") && !obey(getenv("AT_FIRST_CALL"), ""))
    abort();
  if (!obey(steps, ""))
    abort();
  return 0;
}
#else
int main(int argc, char **argv) {
  char steps[2048] = "";
  int file = open(argv[argc - 1], O_RDONLY);
  if (read(file, steps, sizeof steps - 1) < 0 || !obey(steps, argv[argc - 1]))
    abort();
  return 0;
}
#endif
