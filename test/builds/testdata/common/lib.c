#include "lib.h"
int scale(int c) { return c * 20000000; }
