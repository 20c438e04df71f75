/* A row and a column that are each in range, in a table that is one row short. */
#include <stdint.h>
#include <stdio.h>

static struct {
  uint8_t cells[11 * 13];
  uint8_t after[64];
} grid;

int main(void) {
  uint8_t in[3];
  if (fread(in, 1, sizeof in, stdin) != sizeof in || in[0] > 11 || in[1] >= 13) return 1;
  grid.cells[in[0] * 13 + in[1]] = in[2];
  return fwrite(&grid, sizeof grid, 1, stdout) != 1;
}
