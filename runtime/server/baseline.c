// Records the scratch folders, and puts them back. Mounting a new overlay would cost
// many runs, so what a run has left is taken straight out of the upper folder, and
// the overlay is then made to forget what it knew.
#define _GNU_SOURCE
#include "server/baseline.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
  // Deeper folders would overrun the small stack of a child that rewinds.
  MOST_DEPTH = 32,
  LISTING_SIZE = 1024,
  FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
  // From linux/mount.h, which clashes with some versions of glibc's headers.
  PICK_CLOEXEC = 1,
  RECONFIGURE = 7,
};

void *__lurcher_baseline_allocate(size_t size) {
  static char *arena;
  static size_t used;
  if (!arena) {
    long address = SYS(SYS_mmap, 0, BASELINE_SIZE, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_error(address))
      __lurcher_fail("reserve memory", address);
    arena = (char *)address;
  }
  if (size > BASELINE_SIZE - used)
    __lurcher_fail("keep the files that were written at start-up", -EFBIG);
  char *block = arena + used;
  used += (size + 7) & ~(size_t)7;
  return block;
}

// The program may define libc's string functions, with coverage and checks in them.
__attribute__((no_builtin)) static size_t length(const char *text) {
  size_t size = 0;
  while (text[size])
    size++;
  return size;
}

static bool same_text(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}

static void join_into(char *end, const char *folder, const char *name) {
  while (*folder)
    *end++ = *folder++;
  *end++ = '/';
  while (*name)
    *end++ = *name++;
  *end = 0;
}

static const char *join(const char *folder, const char *name) {
  char *path = __lurcher_baseline_allocate(length(folder) + length(name) + 2);
  join_into(path, folder, name);
  return path;
}

// The clock of file times, which may stand still for some milliseconds.
static uint64_t file_clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return nanoseconds(time);
}

static void note_time(struct lurcher_file *file, const struct stat64 *status) {
  uint64_t changed = nanoseconds(status->st_ctim);
  file->changed_ns = changed < file_clock() ? changed : 0;
}

struct listing {
  long folder, size, offset;
  _Alignas(struct dirent64) char buffer[LISTING_SIZE];
};

static const struct dirent64 *next_entry(struct listing *listing) {
  for (;;) {
    if (listing->offset >= listing->size) {
      listing->offset = 0;
      listing->size = SYS(SYS_getdents64, listing->folder, listing->buffer, LISTING_SIZE);
      if (listing->size <= 0)
        return NULL;
    }
    const struct dirent64 *entry = (const void *)(listing->buffer + listing->offset);
    listing->offset += entry->d_reclen;
    if (!same_text(entry->d_name, ".") && !same_text(entry->d_name, ".."))
      return entry;
  }
}

static bool open_listing(struct listing *listing, long parent, const char *name) {
  listing->size = listing->offset = 0;
  listing->folder = SYS(SYS_openat, parent, name, FOLDER_FLAGS);
  return listing->folder >= 0;
}

// input.c looks after that one.
static bool is_input(const struct lurcher_file *folder, const struct dirent64 *entry) {
  const char *input = __lurcher_input_path(), *path = folder->path;
  while (*path && *path == *input)
    path++, input++;
  return !*path && *input == '/' && same_text(input + 1, entry->d_name) && entry->d_type != DT_DIR;
}

static const char *read_whole(const char *path, size_t size) {
  char *content = __lurcher_baseline_allocate(size + 1);
  long file = SYS(SYS_open, path, O_RDONLY | O_CLOEXEC);
  for (long done = 0, got = 1; got > 0 && (size_t)done < size; done += got)
    got = SYS(SYS_read, file, content + done, size - (size_t)done);
  SYS(SYS_close, file);
  return content;
}

static struct lurcher_file **last_link;

static struct lurcher_file *record(const char *path, const char *overlay, const char *visible) {
  struct stat64 status = {0};
  SYS(SYS_lstat64, path, &status);
  struct lurcher_file *file = __lurcher_baseline_allocate(sizeof *file);
  file->path = path;
  file->overlay = overlay;
  file->visible = visible;
  file->size = (uint64_t)status.st_size;
  file->inode = status.st_ino;
  file->mode = status.st_mode;
  note_time(file, &status);
  *last_link = file;
  last_link = &file->next;
  if (S_ISREG(file->mode)) {
    file->content = read_whole(path, file->size);
  } else if (S_ISLNK(file->mode)) {
    file->content = __lurcher_baseline_allocate(file->size + 1);
    SYS(SYS_readlink, path, file->content, file->size);
  }
  struct listing listing;
  if (!S_ISDIR(file->mode) || !open_listing(&listing, AT_FDCWD, path))
    return file;
  struct lurcher_file **link = &file->children;
  for (const struct dirent64 *entry; (entry = next_entry(&listing));) {
    if (is_input(file, entry))
      continue;
    const char *child = join(path, entry->d_name);
    *link = record(child, overlay, overlay ? join(visible, entry->d_name) : child);
    (*link)->name = child + length(path) + 1;
    link = &(*link)->sibling;
  }
  struct statfs system = {0};
  if (!overlay && !file->children && SYS(SYS_fstatfs, listing.folder, &system) == 0 &&
      system.f_type == TMPFS_MAGIC)
    file->last_output = __lurcher_baseline_allocate(length(path) + NAME_MAX + 2);
  SYS(SYS_close, listing.folder);
  return file;
}

// The list has a path and an overlay, or none, for each folder. A zero byte ends each.
struct lurcher_file *__lurcher_baseline_record(const char *list) {
  static struct lurcher_file *first;
  struct stat64 status = {0};
  long error = SYS(SYS_stat64, list, &status);
  if (error)
    __lurcher_fail("read the list of its scratch folders", error);
  last_link = &first;
  for (const char *path = read_whole(list, (size_t)status.st_size); *path;) {
    const char *overlay = path + length(path) + 1;
    record(path, *overlay ? overlay : NULL, *overlay ? overlay : path);
    path = overlay + length(overlay) + 1;
  }
  return first;
}

static bool remove_all(long parent, const char *name, int depth) {
  long error = SYS(SYS_unlinkat, parent, name, 0);
  if (error != -EISDIR)
    return !error || error == -ENOENT;
  struct listing listing;
  SYS(SYS_fchmodat, parent, name, S_IRWXU);
  if (depth == MOST_DEPTH || !open_listing(&listing, parent, name))
    return false;
  bool emptied = true;
  for (const struct dirent64 *entry; emptied && (entry = next_entry(&listing));)
    emptied = remove_all(listing.folder, entry->d_name, depth + 1);
  SYS(SYS_close, listing.folder);
  return emptied && SYS(SYS_unlinkat, parent, name, AT_REMOVEDIR) == 0;
}

// Reconfiguring a file system drops every name that it has cached and is not in use.
static bool drop_cached_names(const char *overlay) {
  long context = SYS(SYS_fspick, AT_FDCWD, overlay, PICK_CLOEXEC);
  if (context < 0)
    return false;
  long error = SYS(SYS_fsconfig, context, RECONFIGURE, 0, 0, 0);
  SYS(SYS_close, context);
  return !error;
}

// Takes away one entry that the baseline lacks, and so uncovers the user's own.
static bool remove_entry(const struct lurcher_file *folder, long descriptor, const char *name) {
  if (folder->last_output)
    join_into(folder->last_output, folder->path, name);
  if (!folder->overlay)
    return remove_all(descriptor, name, 0);
  uint64_t began = file_clock();
  if (!remove_all(descriptor, name, 0) || !drop_cached_names(folder->overlay))
    return false;
  // A name that is in use still leads to what was removed, as its time shows.
  struct stat64 status = {0};
  long visible = SYS(SYS_open, folder->visible, O_PATH | O_CLOEXEC);
  long error = SYS(SYS_fstatat64, visible, name, &status, AT_SYMLINK_NOFOLLOW);
  SYS(SYS_close, visible);
  const uint64_t second = 1000000000, changed = nanoseconds(status.st_ctim);
  return error ? error == -ENOENT : changed < began || changed > file_clock() + second;
}

static bool write_content(const struct lurcher_file *file) {
  long descriptor =
      SYS(SYS_open, file->visible, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, file->mode);
  if (descriptor < 0)
    return false;
  bool whole = SYS(SYS_write, descriptor, file->content, file->size) == (long)file->size &&
               SYS(SYS_ftruncate, descriptor, file->size) == 0;
  SYS(SYS_close, descriptor);
  return whole;
}

static bool has_content(const struct lurcher_file *file) {
  char buffer[LURCHER_PAGE];
  long descriptor = SYS(SYS_open, file->path, O_RDONLY | O_CLOEXEC), got, done = 0;
  bool same = true;
  while (same && (got = SYS(SYS_read, descriptor, buffer, sizeof buffer)) > 0) {
    same = (uint64_t)(done + got) <= file->size;
    for (long i = 0; same && i < got; i++)
      same = buffer[i] == file->content[done + i];
    done += got;
  }
  SYS(SYS_close, descriptor);
  return same && (uint64_t)done == file->size;
}

static bool recreate(struct lurcher_file *file) {
  bool made = S_ISREG(file->mode) ? write_content(file)
              : S_ISLNK(file->mode)
                  ? SYS(SYS_symlink, file->content, file->visible) == 0
                  : S_ISDIR(file->mode) && SYS(SYS_mkdir, file->visible, S_IRWXU) == 0;
  struct stat64 status = {0};
  SYS(SYS_lstat64, file->path, &status);
  file->inode = status.st_ino;
  file->changed_ns = 0;
  return made && __lurcher_baseline_compare(file, true) != LURCHER_BEYOND_REPAIR;
}

// Names mostly come in the order of the record, so the search starts after the last match.
static struct lurcher_file *find_child(const struct lurcher_file *folder,
                                       struct lurcher_file *start, const char *name) {
  for (struct lurcher_file *child = start; child; child = child->sibling)
    if (same_text(child->name, name))
      return child;
  for (struct lurcher_file *child = folder->children; child != start; child = child->sibling)
    if (same_text(child->name, name))
      return child;
  return NULL;
}

static enum lurcher_change compare_names(struct lurcher_file *folder, bool restore) {
  struct listing listing;
  if (!open_listing(&listing, AT_FDCWD, folder->path))
    return folder->mode & S_IRUSR ? LURCHER_BEYOND_REPAIR : LURCHER_UNCHANGED;
  bool changed = false, failed = false;
  struct lurcher_file *start = folder->children;
  for (const struct dirent64 *entry; !failed && (entry = next_entry(&listing));) {
    struct lurcher_file *child = find_child(folder, start, entry->d_name);
    if (child && child->inode == entry->d_ino &&
        (entry->d_type == DT_UNKNOWN || entry->d_type == IFTODT(child->mode))) {
      child->listed = true;
      start = child->sibling;
    } else if (!is_input(folder, entry)) {
      changed = true;
      failed = restore && !remove_entry(folder, listing.folder, entry->d_name);
    }
  }
  SYS(SYS_close, listing.folder);
  for (struct lurcher_file *child = folder->children; child; child = child->sibling) {
    changed |= !child->listed;
    failed = failed || (restore && !child->listed && !recreate(child));
    child->listed = false;
  }
  return failed ? LURCHER_BEYOND_REPAIR : changed ? LURCHER_CHANGED : LURCHER_UNCHANGED;
}

enum lurcher_change __lurcher_baseline_compare(struct lurcher_file *file, bool restore) {
  if (!S_ISDIR(file->mode) && !S_ISREG(file->mode))
    return LURCHER_UNCHANGED; // the others cannot change but with their folder
  // Most programs write the same one file in every run, which takes no listing to find. A
  // missing input would upset the count, but ends the runner, and the server does not guess.
  bool guessed = __lurcher_is_runner && restore && file->last_output && *file->last_output &&
                 SYS(SYS_unlink, file->last_output) == 0;
  struct stat64 status = {0};
  if (SYS(SYS_lstat64, file->path, &status) || ((status.st_mode ^ file->mode) & S_IFMT))
    return LURCHER_BEYOND_REPAIR;
  if (guessed && (uint64_t)status.st_size == file->size && status.st_mode == file->mode)
    return LURCHER_CHANGED;
  if (nanoseconds(status.st_ctim) == file->changed_ns)
    return LURCHER_UNCHANGED;
  bool new_mode = status.st_mode != file->mode;
  if (new_mode && restore && SYS(SYS_chmod, file->visible, file->mode & ~S_IFMT))
    return LURCHER_BEYOND_REPAIR;
  enum lurcher_change change = S_ISDIR(file->mode)               ? compare_names(file, restore)
                               : has_content(file)               ? LURCHER_UNCHANGED
                               : !restore || write_content(file) ? LURCHER_CHANGED
                                                                 : LURCHER_BEYOND_REPAIR;
  if (change == LURCHER_UNCHANGED && new_mode)
    return LURCHER_CHANGED;
  if (change == LURCHER_UNCHANGED)
    note_time(file, &status);
  return change;
}
