/* Which stdio streams hold symbolic data, and where they stand. */
#include "source.h"

#include <errno.h>

/* Bits of glibc's FILE._flags, which its inline functions make part of the ABI. */
enum { READS_PUSHED_BACK = 0x100, WRITES = 0x800 };

struct stream {
  FILE *file;
  bool symbolic;
  struct source source;
  /* The end of the buffered bytes that have their nodes, and its offset. */
  const char *end;
  uint64_t end_offset;
};

/* A cache, which spares most reads a system call. */
enum { STREAMS = 8 };
static __thread struct stream streams[STREAMS];
static __thread unsigned next_stream;

static struct stream *cached(FILE *file) {
  for (int i = 0; i < STREAMS; i++)
    if (streams[i].file == file)
      return &streams[i];
  return NULL;
}

static struct stream *add_stream(FILE *file) {
  struct stream *stream = cached(NULL);
  /* A memory stream cannot be recognised again, so it is the last to go. */
  for (int tries = 1; !stream; tries++) {
    struct stream *oldest = &streams[next_stream++ % STREAMS];
    if (!oldest->source.memory || tries == STREAMS)
      stream = oldest;
  }
  *stream = (struct stream){.file = file};
  return stream;
}

static FILE *forget(FILE *file) {
  struct stream *stream = file ? cached(file) : NULL;
  if (stream)
    *stream = (struct stream){0};
  return file;
}

static size_t buffered(const FILE *file) {
  return file->_flags & WRITES ? 0 : file->_IO_read_end - file->_IO_read_ptr;
}

/* Gives the buffer the nodes of its bytes; returns the position. */
static int64_t follow(struct stream *stream) {
  FILE *file = stream->file;
  int saved = errno;
  int64_t position = ftello64(file);
  errno = saved;
  if (position < 0 || file->_flags & (READS_PUSHED_BACK | WRITES))
    return position;
  uint64_t end_offset = position + buffered(file);
  size_t size = smaller(file->_IO_read_end - file->_IO_read_base, end_offset);
  if (stream->end != file->_IO_read_end || stream->end_offset != end_offset) {
    stream->end = file->_IO_read_end;
    stream->end_offset = end_offset;
    if (end_offset <= stream->source.size.bits)
      lurcher_mark_read(&stream->source, file->_IO_read_end - size, end_offset - size, size);
  }
  return position;
}

/* False once code without a model has refilled the buffer. */
static bool is_followed(const struct stream *stream) {
  FILE *file = stream->file;
  return stream->end == file->_IO_read_end && buffered(file) && byte_at(file->_IO_read_ptr, 0).node;
}

struct reading lurcher_begin_reading(FILE *file) {
  if (!lurcher_tracing)
    return (struct reading){0};
  struct stream *stream = cached(file);
  if (!stream) {
    stream = add_stream(file);
    stream->symbolic = file->_fileno >= 0 && lurcher_find_source(file->_fileno, &stream->source);
  }
  if (!stream->symbolic)
    return (struct reading){0};
  int64_t offset =
      is_followed(stream) ? (int64_t)(stream->end_offset - buffered(file)) : follow(stream);
  if (offset < 0)
    return (struct reading){0};
  return (struct reading){stream, &stream->source, offset, file->_IO_read_ptr, buffered(file)};
}

void lurcher_end_reading(const struct reading *reading, void *to, size_t size) {
  if (!reading->stream) {
    lurcher_clear(to, size);
    return;
  }
  /* The buffer's nodes, unlike the source's, include what ungetc pushed back. */
  size_t head = smaller(size, reading->buffered_size);
  lurcher_copy(to, reading->buffered, head);
  if (size > head)
    lurcher_mark_read(reading->source, (char *)to + head, reading->offset + head, size - head);
  if (size >= reading->buffered_size)
    follow(reading->stream);
}

int64_t lurcher_follow_stream(const struct reading *reading) {
  return reading->stream ? follow(reading->stream) : -1;
}

/* A new stream may have the address of one that was closed out of sight. */
FILE *MODEL(fopen)(const char *path, const char *mode) { return forget(fopen(path, mode)); }
FILE *MODEL(fopen64)(const char *path, const char *mode) { return forget(fopen64(path, mode)); }

FILE *MODEL(fdopen)(int descriptor, const char *mode) { return forget(fdopen(descriptor, mode)); }

FILE *MODEL(freopen)(const char *path, const char *mode, FILE *file) {
  return freopen(path, mode, forget(file));
}

FILE *MODEL(freopen64)(const char *path, const char *mode, FILE *file) {
  return freopen64(path, mode, forget(file));
}

FILE *MODEL(fmemopen)(void *memory, size_t size, const char *mode) {
  ENTER(fmemopen);
  lurcher_pin(ARGUMENT(0, memory));
  struct source source = {memory, ARGUMENT(1, size)};
  FILE *file = forget(fmemopen(memory, size, mode));
  if (file && memory && mode[0] == 'r' && lurcher_tracing) {
    struct stream *stream = add_stream(file);
    stream->symbolic = true;
    stream->source = source;
  }
  return file;
}

int MODEL(fclose)(FILE *file) {
  if (file)
    lurcher_clear(file->_IO_buf_base, file->_IO_buf_end - file->_IO_buf_base);
  return fclose(forget(file));
}

static int seek(FILE *file, lurcher_value offset, int whence) {
  lurcher_pin(offset);
  struct reading reading = lurcher_begin_reading(file);
  int status = fseeko64(file, (off64_t)offset.bits, whence);
  int64_t position = lurcher_follow_stream(&reading);
  if (status == 0 && position >= 0)
    lurcher_input_range(offset, word(0), position);
  if (status == 0 && position >= 0 && whence == SEEK_END)
    lurcher_note_seek_from_end(reading.source, position);
  return status;
}

static lurcher_value describe_position(FILE *file, off64_t position) {
  struct reading reading = lurcher_begin_reading(file);
  if (!reading.stream)
    return word(position);
  if (feof(file) && (uint64_t)position == reading.source->size.bits)
    return reading.source->size;
  return lurcher_position(reading.source, position);
}

void MODEL(rewind)(FILE *file) {
  struct reading reading = lurcher_begin_reading(file);
  rewind(file);
  lurcher_follow_stream(&reading);
}

/* Each of these has a form with 64 in its name, whose types are wider on i386. */
#define MODELS_WITH_OFFSETS(form)                                                                  \
  int MODEL(fseeko##form)(FILE * file, off##form##_t offset, int whence) {                         \
    ENTER(fseeko##form);                                                                           \
    return seek(file, ARGUMENT(1, offset), whence);                                                \
  }                                                                                                \
  off##form##_t MODEL(ftello##form)(FILE * file) {                                                 \
    ENTER(ftello##form);                                                                           \
    RETURN(ftello##form, off##form##_t, describe_position(file, ftello##form(file)));              \
  }                                                                                                \
  int MODEL(fsetpos##form)(FILE * file, const fpos##form##_t *position) {                          \
    struct reading reading = lurcher_begin_reading(file);                                          \
    int status = fsetpos##form(file, position);                                                    \
    lurcher_follow_stream(&reading);                                                               \
    return status;                                                                                 \
  }

MODELS_WITH_OFFSETS()
MODELS_WITH_OFFSETS(64)
SAME_MODEL(fseek, fseeko);
SAME_MODEL(ftell, ftello);
