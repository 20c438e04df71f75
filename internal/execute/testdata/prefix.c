// Sets itself up in the way that its first argument names, and then exits with its input's first digit.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// GNU libiconv's header, which some toolchains have first, would rename these.
void *iconv_open(const char *to, const char *from);
int iconv_close(void *converter);

static void *idle(void *unused) { return unused; }

static int converts(struct dl_phdr_info *module, size_t size, void *unused) {
  return strstr(module->dlpi_name, "KOI8-R") != NULL;
}

static double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static char *configure(void) {
  char *settings = malloc(16);
  FILE *file = fopen("/dev/zero", "r");
  fread(settings, 1, 16, file);
  fclose(file);
  return settings;
}

// Its variable is live at the fork point, and ends in each run.
__attribute__((noinline)) static int first_byte(const char *path) {
  char text[8] = "0";
  FILE *input = path ? fopen(path, "r") : stdin;
  fgets(text, sizeof text, input);
  return text[0];
}

int main(int argc, char **argv) {
  const char *way = argv[1];
  double began = seconds();
  char *settings = configure(), magic[4];
  int kept = -1;
  struct stat status = {0};
  pthread_t thread;
  signal(SIGUSR1, SIG_IGN);
  if (!strcmp(way, "kept"))
    kept = open("/proc/self/exe", O_RDONLY);
  if (!strcmp(way, "thread") && !pthread_create(&thread, NULL, idle, NULL))
    pthread_join(thread, NULL);
  if (!strcmp(way, "size") && !stat(argv[2], &status))
    free(configure());
  int first = first_byte(argv[2]);
  raise(SIGUSR1);
  if (first == 'l')
    return settings = NULL, 0;
  free(settings);
  if (first == 'c')
    abort();
  if (first == 'k') {
    int loaded = dl_iterate_phdr(converts, NULL);
    iconv_close(iconv_open("UTF-8", "KOI8-R"));
    return loaded;
  }
  if (kept >= 0 && (read(kept, magic, 4) != 4 || magic[1] != 'E' || close(kept)))
    return 100;
  if (!strcmp(way, "deadline") && seconds() - began > 0.5)
    return 101;
  return !strcmp(way, "size") ? (int)status.st_size - 1 : first - '0';
}
