/* Lines that must be longer and more numerous than the seed's, stripped with strcspn. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char line[80];
  int amount;
  if (!fgets(line, sizeof line, stdin)) return 1;
  line[strcspn(line, "\r\n")] = '\0';
  if (strcmp(line, "BEGIN transfer") != 0 || !fgets(line, sizeof line, stdin)) return 0;
  if (sscanf(line, "amount: %d", &amount) == 1 && amount == 73519) abort();
  return 0;
}
