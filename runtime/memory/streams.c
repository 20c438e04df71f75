// The C library's input and output, checked over the bytes that were really moved.
#define _GNU_SOURCE
#include "memory/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

// Takes what does not fit into the program's buffer, so that the run can go on unharmed.
enum { SPILL = LURCHER_PAGE };

static size_t read_items(void *to, size_t size, size_t count, FILE *stream, struct call call) {
  size_t total = size * count;
  measure_range(to, total, call);
  size_t room = is_unpoisoned(to, total) ? total : __lurcher_room(to, total, call);
  if (room == total)
    return fread(to, size, count, stream);
  size_t done = fread(to, 1, room, stream);
  char spill[SPILL];
  for (size_t got = done == room; got && done < total; done += got)
    got = fread(spill, 1, total - done < SPILL ? total - done : SPILL, stream);
  if (done > room)
    __lurcher_bad_access((char *)to + room, call);
  return done / size;
}

size_t CHECKED(fread)(void *to, size_t size, size_t count, FILE *stream) {
  return read_items(to, size, count, stream, CALLER);
}

ssize_t CHECKED(read)(int descriptor, void *to, size_t size) {
  measure_range(to, size, CALLER);
  size_t room = __lurcher_room(to, size, CALLER);
  if (room == size)
    return read(descriptor, to, size);
  char spill[SPILL];
  struct iovec parts[] = {{to, room}, {spill, size - room < SPILL ? size - room : SPILL}};
  ssize_t done = readv(descriptor, parts, 2);
  if (done > (ssize_t)room)
    __lurcher_bad_access((char *)to + room, CALLER);
  return done;
}

static ssize_t moved(const void *buffer, size_t size, ssize_t done, struct call call) {
  if (done > 0)
    check_range(buffer, (size_t)done < size ? (size_t)done : size, call);
  return done;
}

static ssize_t moved_parts(const struct iovec *parts, int count, ssize_t done, struct call call) {
  ssize_t left = done;
  for (int i = 0; i < count && left > 0; left -= (ssize_t)parts[i++].iov_len)
    moved(parts[i].iov_base, parts[i].iov_len, left, call);
  return done;
}

size_t CHECKED(fwrite)(const void *from, size_t size, size_t count, FILE *stream) {
  size_t done = fwrite(from, size, count, stream);
  check_range(from, done * size, CALLER);
  return done;
}

ssize_t CHECKED(write)(int descriptor, const void *from, size_t size) {
  return moved(from, size, write(descriptor, from, size), CALLER);
}

ssize_t CHECKED(pread)(int descriptor, void *to, size_t size, off_t offset) {
  return moved(to, size, pread(descriptor, to, size, offset), CALLER);
}

ssize_t CHECKED(pread64)(int descriptor, void *to, size_t size, off64_t offset) {
  return moved(to, size, pread64(descriptor, to, size, offset), CALLER);
}

ssize_t CHECKED(pwrite)(int descriptor, const void *from, size_t size, off_t offset) {
  return moved(from, size, pwrite(descriptor, from, size, offset), CALLER);
}

ssize_t CHECKED(pwrite64)(int descriptor, const void *from, size_t size, off64_t offset) {
  return moved(from, size, pwrite64(descriptor, from, size, offset), CALLER);
}

ssize_t CHECKED(readv)(int descriptor, const struct iovec *parts, int count) {
  return moved_parts(parts, count, readv(descriptor, parts, count), CALLER);
}

ssize_t CHECKED(writev)(int descriptor, const struct iovec *parts, int count) {
  return moved_parts(parts, count, writev(descriptor, parts, count), CALLER);
}

ssize_t CHECKED(recv)(int descriptor, void *to, size_t size, int flags) {
  return moved(to, size, recv(descriptor, to, size, flags), CALLER);
}

ssize_t CHECKED(send)(int descriptor, const void *from, size_t size, int flags) {
  return moved(from, size, send(descriptor, from, size, flags), CALLER);
}

ssize_t CHECKED(readlink)(const char *path, char *to, size_t size) {
  check_string(path, CALLER);
  return moved(to, size, readlink(path, to, size), CALLER);
}

static char *written(char *text, struct call call) {
  if (text)
    check_string(text, call);
  return text;
}

char *CHECKED(fgets)(char *to, int size, FILE *stream) {
  return written(fgets(to, size, stream), CALLER);
}

char *CHECKED(getcwd)(char *to, size_t size) { return written(getcwd(to, size), CALLER); }

char *CHECKED(realpath)(const char *path, char *to) {
  written((char *)path, CALLER);
  return written(realpath(path, to), CALLER);
}

ssize_t CHECKED(getdelim)(char **line, size_t *capacity, int end, FILE *stream) {
  ssize_t length = getdelim(line, capacity, end, stream);
  if (length > 0)
    check_range(*line, (size_t)length + 1, CALLER);
  return length;
}

ssize_t CHECKED(getline)(char **line, size_t *capacity, FILE *stream) {
  ssize_t length = getline(line, capacity, stream);
  if (length > 0)
    check_range(*line, (size_t)length + 1, CALLER);
  return length;
}

int CHECKED(fputs)(const char *text, FILE *stream) {
  return check_string(text, CALLER), fputs(text, stream);
}

int CHECKED(puts)(const char *text) { return check_string(text, CALLER), puts(text); }

FILE *CHECKED(fopen)(const char *path, const char *mode) {
  return fopen(written((char *)path, CALLER), mode);
}

FILE *CHECKED(fopen64)(const char *path, const char *mode) {
  return fopen64(written((char *)path, CALLER), mode);
}
