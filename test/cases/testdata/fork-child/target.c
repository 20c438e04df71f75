/* A child decides on the input, and its parent on the child's status. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIX(x) ((x) ^ ((x) >> 7))

int main(void) {
  uint32_t word[2];
  int status;
  if (read(0, word, sizeof word) != sizeof word) return 1;
  if (fork() == 0) _exit(MIX(word[0]) == MIX(0xc41d0001u) ? 7 : 0);
  if (wait(&status) < 0 || WEXITSTATUS(status) != 7) return 0;
  if (MIX(word[1]) == MIX(0x9a4e4702u)) abort();
  return 0;
}
