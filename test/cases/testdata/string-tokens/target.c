/* Words cut apart by strtok, whose delimiters and lengths all differ from the seed's. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
  char text[34] = {0};
  if (read(0, text, 33) != 33) return 1;
  const char *verb = strtok(text, " ;");
  if (!verb || strcmp(verb, "set") != 0) return 0;
  const char *key = strtok(NULL, ";");
  if (!key || strcasecmp(key, "colour") != 0) return 0;
  const char *value = strtok(NULL, ";");
  if (value && strcmp(value, "magenta") == 0) abort();
  return 0;
}
