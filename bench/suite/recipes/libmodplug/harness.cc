// Loads a piece of music, and plays its first moment.
#include <cstdint>
#include <cstdlib>
#include <modplug.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  // Otherwise the clock picks one tune of an ABC songbook.
  static const int firstTune = setenv("MMABC_NO_RANDOM_PICK", "1", 1);
  if (firstTune != 0)
    abort();
  if (ModPlugFile *music = ModPlug_Load(data, static_cast<int>(size))) {
    char sound[4096];
    ModPlug_Read(music, sound, sizeof sound);
    ModPlug_Unload(music);
  }
  return 0;
}
