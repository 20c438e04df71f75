#include "observe.h"
#include <stdatomic.h>

struct __attribute__((packed)) fields { uint8_t a : 3; uint32_t b : 21; int16_t c : 9; uint64_t d; };

static const uint16_t squares[16] = {0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225};
static const struct { const char *name; int32_t code; } codes[4] = {{"a", -5}, {"b", 70000}, {"c", 3}, {"d", 9}};
static _Thread_local uint32_t local;

NOINLINE void hide(void *memory) { __asm__ volatile("" : : "r"((uintptr_t)memory) : "memory"); }

static void run(void) {
  uint8_t bytes[300];
  uint64_t word;
  memset(bytes, in.u8[3], sizeof bytes);
  memcpy(bytes + 5, &in, 32);
  memmove(bytes + 7, bytes, 100);
  bytes[14] = 9;
  *(uint16_t *)(bytes + 16) = in.u16[4] * 3;
  hide(bytes);
  for (int at = 6; at < 22; at += 3) memcpy(&word, bytes + at, 8), OBSERVE(word);
  OBSERVE(bytes[299]);

  volatile struct fields f = {in.u8[0], in.u32[1], in.s16[4], in.u64[2]};
  f.b += 5;
  OBSERVE(f.a), OBSERVE(f.b), OBSERVE(f.c), OBSERVE(f.d);
  *(volatile uint32_t *)&local = in.u32[2] + 1;
  OBSERVE(*(volatile uint32_t *)&local);

  static atomic_uint shared;
  shared = in.u32[0];
  OBSERVE(atomic_fetch_add(&shared, in.u32[1])), OBSERVE(atomic_fetch_xor(&shared, 77));
  OBSERVE(atomic_exchange(&shared, in.u32[2] & 1));
  OBSERVE(__sync_val_compare_and_swap((unsigned *)&shared, 1, in.u32[3])), OBSERVE(shared);

  /* Look-ups in constant, stack and heap tables, which may change. */
  OBSERVE(squares[in.u8[0] & 15]), OBSERVE(squares[in.u32[1] % 13]), OBSERVE(codes[in.u8[1] >> 6].code);
  uint32_t table[256], *heap = malloc(sizeof table), crc = 1;
  for (uint32_t i = 0; i < 256; i++) table[i] = heap[i] = i * 0x01000193 ^ 0x811c9dc5;
  hide(table), hide(heap);
  for (int i = 0; i < 4; i++) crc = table[(crc ^ in.u8[i]) & 0xff] ^ crc >> 8;
  OBSERVE(crc), OBSERVE((heap + 128)[in.s8[5]]);
  for (uint32_t i = 0; i < 256; i++) table[i] += i;
  hide(table);
  OBSERVE(table[in.u8[6]]);
  free(heap);

  uint8_t *volatile cursor = bytes + in.u8[7];
  OBSERVE(cursor + 9 - bytes);
}
