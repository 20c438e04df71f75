// Opens a sound file from memory, and decodes its first frames to 16-bit samples.
#include <algorithm>
#include <audiofile.h>

#include <af_vfs.h>
#include <cstdint>
#include <cstring>
#include <vector>

namespace {

struct Memory {
  const uint8_t *data;
  AFfileoffset size, position;
};

Memory &memoryOf(AFvirtualfile *file) { return *static_cast<Memory *>(file->closure); }

AFvirtualfile *virtualFile(Memory *memory) {
  AFvirtualfile *file = af_virtual_file_new();
  file->closure = memory;
  file->length = [](AFvirtualfile *f) { return memoryOf(f).size; };
  file->tell = [](AFvirtualfile *f) { return memoryOf(f).position; };
  file->destroy = [](AFvirtualfile *) {};
  file->read = [](AFvirtualfile *f, void *to, size_t wanted) -> ssize_t {
    Memory &m = memoryOf(f);
    if (m.position >= m.size || wanted == 0)
      return 0;
    const size_t count = std::min<size_t>(wanted, m.size - m.position);
    memcpy(to, m.data + m.position, count);
    m.position += count;
    return count;
  };
  file->seek = [](AFvirtualfile *f, AFfileoffset offset, int relative) -> AFfileoffset {
    Memory &m = memoryOf(f);
    if ((relative && __builtin_add_overflow(offset, m.position, &offset)) || offset < 0)
      return -1;
    return m.position = offset;
  };
  return file;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  constexpr int frames = 1024, mostChannels = 64;
  afSetErrorHandler(nullptr);
  Memory memory{data, static_cast<AFfileoffset>(size), 0};
  // The library owns the virtual file from here on.
  const AFfilehandle sound = afOpenVirtualFile(virtualFile(&memory), "r", nullptr);
  if (!sound)
    return 0;
  const int channels = afGetChannels(sound, AF_DEFAULT_TRACK);
  if (channels > 0 && channels <= mostChannels &&
      afSetVirtualSampleFormat(sound, AF_DEFAULT_TRACK, AF_SAMPFMT_TWOSCOMP, 16) == 0) {
    std::vector<int16_t> samples(frames * channels);
    afReadFrames(sound, AF_DEFAULT_TRACK, samples.data(), frames);
  }
  afCloseFile(sound);
  return 0;
}
