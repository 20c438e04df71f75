/* Input that a library call overwrites with the very same bytes. */
#include <arpa/inet.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  uint32_t word[4], key;
  if (read(0, word, sizeof word) != sizeof word) return 1;
  key = word[0];
  if (inet_pton(AF_INET, "0.0.0.0", &word[0]) != 1) return 1;
  uint32_t other = word[1];
  sscanf("0", "%u", &word[1]);
  if ((key ^ word[0]) == 0x5ca1ab1e && (other ^ word[1]) == 0xdecafbad) abort();
  return 0;
}
