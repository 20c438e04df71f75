/* A large table of structures, one of which leads to a large table of handlers on the heap. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef void handler(uint32_t argument);

static void ignore(uint32_t argument) { (void)argument; }
static void fire(uint32_t argument) { if (argument * 3 == 0x2718281f) abort(); }

static struct service { int enabled; handler **commands; } services[200][100];

static void offer(struct service *service, handler *special) {
  *service = (struct service){1, malloc(30000 * sizeof(handler *))};
  for (int i = 0; i < 30000; i++) service->commands[i] = i == 23456 ? special : ignore;
}

int main(void) {
  struct { uint8_t group, number; uint16_t command; uint32_t argument; } in;
  offer(&services[3][7], ignore);
  offer(&services[171][58], fire);
  if (read(0, &in, sizeof in) != sizeof in || in.group >= 200 || in.number >= 100) return 1;
  struct service *service = &services[in.group][in.number];
  if (service->enabled) service->commands[(in.command ^ 0x5555) % 30000](in.argument);
  return 0;
}
