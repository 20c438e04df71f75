// Parses a JSON document of a given length, prints it, and minifies the print.
#include <cJSON.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  cJSON *document = cJSON_ParseWithLength((const char *)data, size);
  if (!document)
    return 0;
  char *text = cJSON_Print(document);
  if (text)
    cJSON_Minify(text);
  cJSON_free(text);
  cJSON_Delete(document);
  return 0;
}
