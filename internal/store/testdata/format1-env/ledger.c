#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Keeps one account. It has a use after free, a division by zero and a harmless wrap.
static int *volatile account;
static volatile int seen;
static volatile uint32_t checksum;

__attribute__((noinline)) static void open_account(void) { account = calloc(2, sizeof(int)); }

__attribute__((noinline)) static void close_account(void) { free(account); }

__attribute__((noinline)) static void audit(void) {
  // Only an auditor with a token gets this far.
  const char *token = getenv("LEDGER_TOKEN");
  if (!token)
    return;
  fprintf(stderr, "auditing with %s\n", token);
  seen = account[1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size != 2)
    return 0;
  open_account();
  if (data[0] == 's')
    seen = 100 / data[1];
  if (data[0] == 'c')
    checksum = data[1] * 0x9e3779b1u;
  close_account();
  if (data[0] == 'a')
    audit();
  return 0;
}
