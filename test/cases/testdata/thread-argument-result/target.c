/* Input that travels as threads' arguments and results, and through atomics. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static _Atomic uint32_t total;
static _Thread_local uint32_t own;

static void *work(void *argument) {
  own = (uintptr_t)argument;
  atomic_fetch_xor(&total, own >> 3);
  if (own & 1) pthread_exit((void *)((uintptr_t)own * 3));
  return (void *)((uintptr_t)own * 5);
}

int main(void) {
  uint32_t word[4];
  pthread_t threads[4];
  void *result[4];
  if (read(0, word, sizeof word) != sizeof word) return 1;
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, (void *)(uintptr_t)word[i]);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], &result[i]);
  if ((uintptr_t)result[1] != 0x12345671ul * 3 || (uintptr_t)result[2] != 0x76543210ul * 5) return 0;
  uint32_t expected = 0x0badcafe;
  if (atomic_compare_exchange_strong(&total, &expected, 0)) abort();
  return 0;
}
