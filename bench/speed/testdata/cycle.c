// An AFL++ custom mutator that mutates nothing: it hands out the files that match
// $CYCLE_INPUTS in turn. After $CYCLE_SECONDS it writes the runs a second to the file
// $CYCLE_RESULT and ends the fuzzer. The clock starts at the first run, after calibration.
#include <glob.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_INPUT = 1 << 20 };

static struct input {
  uint8_t *data;
  size_t size;
} *inputs;
static size_t input_count, runs;
static double started, seconds;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void *afl_custom_init(void) {
  glob_t files;
  if (glob(getenv("CYCLE_INPUTS"), 0, NULL, &files) != 0)
    abort();
  input_count = files.gl_pathc;
  inputs = calloc(input_count, sizeof *inputs);
  for (size_t i = 0; i < input_count; i++) {
    FILE *file = fopen(files.gl_pathv[i], "rb");
    uint8_t *data = malloc(MAX_INPUT);
    if (!inputs || !file || !data)
      abort();
    inputs[i].size = fread(data, 1, MAX_INPUT, file);
    inputs[i].data = realloc(data, inputs[i].size + 1);
    fclose(file);
  }
  seconds = atof(getenv("CYCLE_SECONDS"));
  return inputs;
}

// Staying on one queue entry spares the fuzzer the work of choosing the next.
uint32_t afl_custom_fuzz_count(void) { return 1 << 30; }

static void finish_if_due(void) {
  double elapsed = now() - started;
  if (elapsed < seconds)
    return;
  FILE *file = fopen(getenv("CYCLE_RESULT"), "w");
  if (!file || fprintf(file, "%f\n", (double)runs / elapsed) < 0 || fclose(file) != 0)
    abort();
  raise(SIGINT);
}

size_t afl_custom_fuzz(void *state, uint8_t *parent, size_t parent_size, uint8_t **out) {
  (void)state, (void)parent, (void)parent_size;
  if (runs == 0)
    started = now();
  else if (runs % input_count == 0)
    finish_if_due();
  const struct input *next = &inputs[runs++ % input_count];
  *out = next->data;
  return next->size;
}

void afl_custom_deinit(void) {}
