// The list of what this run is suspected of. The run goes on, and the sanitize program
// confirms. memory/access.c calls this, so it must not call the C library.
#include "fuzz/fuzz.h"

bool __lurcher_add_suspicion(uint32_t kind, uintptr_t site, uint32_t context, uint32_t detail) {
  struct lurcher_shared *shared = __lurcher_shared;
  uint32_t key = mix(mix(context, kind), detail) % LURCHER_SUSPICION_KEYS;
  bool known = shared->known_suspicions[key];
  uint32_t index = __atomic_fetch_add(&shared->control.suspicion_count, 1, __ATOMIC_RELAXED);
  if (index >= LURCHER_MAX_SUSPICIONS) { // news takes the last place
    shared->control.suspicion_count = LURCHER_MAX_SUSPICIONS;
    if (known)
      return true;
    index = LURCHER_MAX_SUSPICIONS - 1;
  }
  shared->suspicions[index] = (struct lurcher_suspicion){kind, key, context, site};
  return known;
}

bool __lurcher_suspect(uint32_t kind, uintptr_t site, uint32_t detail) {
  return !__lurcher_shared || __lurcher_add_suspicion(kind, site, (uint32_t)site, detail);
}

uint32_t __lurcher_judge_suspicions(void) {
  const struct lurcher_shared *shared = __lurcher_shared;
  for (uint32_t i = 0; i < shared->control.suspicion_count && i < LURCHER_MAX_SUSPICIONS; i++)
    if (!shared->known_suspicions[shared->suspicions[i].key % LURCHER_SUSPICION_KEYS])
      return LURCHER_NEW_SUSPICION;
  return 0;
}
