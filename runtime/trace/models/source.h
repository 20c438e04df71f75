/* Where symbolic bytes come from: the input file, and streams over it. */
#ifndef LURCHER_SOURCE_H
#define LURCHER_SOURCE_H

#include "model.h"

#include <stdio.h>
#include <sys/stat.h>

/* Something that can be read at offsets. */
struct source {
  const char *memory; /* null for the input file */
  lurcher_value size;
};

/* The input is known by device and inode, whatever name or descriptor leads to it. */
bool lurcher_is_input_file(dev_t device, uint64_t inode, off64_t size);
bool lurcher_find_source(int descriptor, struct source *source);
/* If the bytes just written are the whole input, their file is the input too. */
void lurcher_note_write(int descriptor, const void *data, size_t size);
/* Fetches one byte of the input and its length. Past the end the byte is EOF. */
bool lurcher_peek_input(uint64_t offset, int *byte, lurcher_value *length);

/* The `size` bytes at `to` were read from `offset`. */
void lurcher_mark_read(const struct source *source, void *to, uint64_t offset, size_t size);
/* How many whole items a read of `count` items at `offset` gives. */
lurcher_value lurcher_items_read(const struct source *source, uint64_t offset,
                                 lurcher_value item_size, lurcher_value count);
/* Offers the solver a source of at least `size` bytes, if it is shorter now. */
void lurcher_offer_growth(const struct source *source, uint64_t size);
/* The same for a read of a block, which may be one of many in a loop. */
void lurcher_offer_blocks(const struct source *source, uint64_t offset, uint64_t size);
/* A seek from the end arrived at `position`. */
void lurcher_note_seek_from_end(const struct source *source, int64_t position);
/* A position, which depends on the length if a seek from the end gave it. */
lurcher_value lurcher_position(const struct source *source, int64_t position);

/* Call it before the write, since the reader may be quicker. */
void lurcher_send_through_pipe(int descriptor, const void *data, size_t size);
void lurcher_receive_from_pipe(int descriptor, void *to, size_t size);

/* One read from a stream. Between reads the stream's buffer has the nodes of its
 * bytes, because glibc's inlined getc loads from it. */
struct reading {
  struct stream *stream; /* null if it holds no symbolic data */
  const struct source *source;
  uint64_t offset;
  const char *buffered;
  size_t buffered_size;
};

struct reading lurcher_begin_reading(FILE *file);
/* Call it after the real function, which has put `size` bytes at `to`. */
void lurcher_end_reading(const struct reading *reading, void *to, size_t size);
/* Call it after anything else that moved the stream. Returns its position, or -1. */
int64_t lurcher_follow_stream(const struct reading *reading);

/* The models of one form of stat, whose symbols have this prefix and suffix. */
#define STAT_MODELS(form, prefix, suffix)                                                          \
  static int describe_stat##form(int status, struct stat##form *file) {                            \
    if (status != 0)                                                                               \
      return status;                                                                               \
    lurcher_clear(file, sizeof *file);                                                             \
    if (lurcher_is_input_file(file->st_dev, file->st_ino, file->st_size))                          \
      lurcher_store(&file->st_size,                                                                \
                    resized(lurcher_length(file->st_size), 8 * sizeof file->st_size));             \
    return 0;                                                                                      \
  }                                                                                                \
  int MODEL(prefix##fstat##suffix)(int descriptor, struct stat##form *file) {                      \
    return describe_stat##form(fstat##form(descriptor, file), file);                               \
  }                                                                                                \
  int MODEL(prefix##stat##suffix)(const char *path, struct stat##form *file) {                     \
    return describe_stat##form(stat##form(path, file), file);                                      \
  }                                                                                                \
  int MODEL(prefix##lstat##suffix)(const char *path, struct stat##form *file) {                    \
    return describe_stat##form(lstat##form(path, file), file);                                     \
  }                                                                                                \
  int MODEL(prefix##fstatat##suffix)(int folder, const char *path, struct stat##form *file,        \
                                     int flags) {                                                  \
    return describe_stat##form(fstatat##form(folder, path, file, flags), file);                    \
  }

#endif
