/* With -D_TIME_BITS=64, a 32-bit program calls these under other names and with wider structures.
 */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
#include "source.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#if __TIMESIZE == 32 && defined __USE_TIME_BITS64
STAT_MODELS(, __, 64_time64)

int MODEL(__gettimeofday64)(struct timeval *to, void *zone) {
  lurcher_clear(to, sizeof *to);
  return gettimeofday(to, zone);
}

int MODEL(__clock_gettime64)(clockid_t clock, struct timespec *to) {
  lurcher_clear(to, sizeof *to);
  return clock_gettime(clock, to);
}
#endif
