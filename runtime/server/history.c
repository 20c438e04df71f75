// The log of a persistent child's inputs, for a failure that needs earlier ones.
#include "server/server.h"

#include <string.h>

static size_t entry_size(uint32_t size) {
  return sizeof size + (size <= LURCHER_HISTORY_HALF - sizeof size ? size : 0);
}

static bool fits(const struct lurcher_history *history, uint32_t size) {
  return history->used[history->half & 1] + entry_size(size) <= LURCHER_HISTORY_HALF;
}

void __lurcher_history_clear(void) {
  struct lurcher_history *history = &__lurcher_shared->history;
  history->half = history->used[0] = history->used[1] = 0;
}

// The history counts the halves that it has filled, and keeps the last two.
bool __lurcher_history_has_room(void) {
  const struct lurcher_history *history = &__lurcher_shared->history;
  const struct lurcher_slot *slot = current_slot();
  return history->half == 0 ||
         (history->half == 1 && fits(history, slot->capacity ? slot->capacity : slot->size));
}

void __lurcher_history_add(void) {
  if (has_option(LURCHER_FRESH))
    return;
  struct lurcher_history *history = &__lurcher_shared->history;
  uint32_t size = current_slot()->size;
  if (!fits(history, size))
    history->used[++history->half & 1] = 0;
  uint32_t half = history->half & 1;
  uint8_t *entry = history->halves[half] + history->used[half];
  memcpy(entry, &size, sizeof size);
  memcpy(entry + sizeof size, __lurcher_shared->data + current_slot()->offset,
         entry_size(size) - sizeof size);
  history->used[half] += entry_size(size);
}
