// Keeps the modules that the C library loads on demand, for iconv and for looking up names.
// A run tells which it has loaded, and the server loads them for all later children.
#define _GNU_SOURCE
#include "fuzz/fuzz.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

// GNU libiconv's header, which some toolchains have first, would rename this.
void *iconv_open(const char *to, const char *from);

// A static program has none of these, and loads no modules.
#pragma weak dlopen
#pragma weak iconv_open
#pragma weak _r_debug

enum { MAX_MODULES = 64, MAX_PATH = 256 };

static struct {
  uint32_t count;
  char paths[MAX_MODULES][MAX_PATH];
} *wanted;

static uint32_t kept;
// Without this reference it would be a leak.
__attribute__((used)) static void *converter;

static bool converts(const char *path) { return strstr(path, "/gconv/"); }

// The program's own plug-ins are left out, since their constructors are part of a run.
static bool is_module(const char *path) { return converts(path) || strstr(path, "/libnss_"); }

void __lurcher_keep_modules(void) {
  if (!dlopen || !&_r_debug)
    return;
  if (!wanted)
    wanted = share(sizeof *wanted);
  for (; kept < wanted->count && kept < MAX_MODULES; kept++) {
    char path[MAX_PATH] = {0};
    memcpy(path, wanted->paths[kept], MAX_PATH - 1);
    if (is_module(path))
      dlopen(path, RTLD_NOW | RTLD_NODELETE);
    if (converts(path) && iconv_open && !converter)
      converter = iconv_open("UTF-8", "ASCII"); // reads the list of all conversions
  }
}

static bool is_wanted(const char *path) {
  for (uint32_t i = 0; i < wanted->count && i < MAX_MODULES; i++)
    if (!strncmp(wanted->paths[i], path, MAX_PATH))
      return true;
  return false;
}

__attribute__((destructor)) static void report_modules(void) {
  for (const struct link_map *added = wanted ? _r_debug.r_map : NULL; added;
       added = added->l_next) {
    if (is_module(added->l_name) && strlen(added->l_name) < MAX_PATH &&
        wanted->count < MAX_MODULES && !is_wanted(added->l_name)) {
      strcpy(wanted->paths[wanted->count++], added->l_name);
      __lurcher_shared->control.retire = true;
    }
  }
}
