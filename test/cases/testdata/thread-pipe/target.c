/* Input that a thread sends through a pipe. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

static int ends[2];

static void *send_input(void *unused) {
  uint32_t word[2];
  if (read(0, word, sizeof word) == sizeof word) (void)!write(ends[1], word, sizeof word);
  close(ends[1]);
  return unused;
}

int main(void) {
  pthread_t thread;
  uint32_t word[2];
  if (pipe(ends) || pthread_create(&thread, NULL, send_input, NULL)) return 1;
  ssize_t got = read(ends[0], word, sizeof word);
  pthread_join(thread, NULL);
  if (got == sizeof word && MIX(word[1]) == MIX(0x919e919eu)) abort();
  return 0;
}
