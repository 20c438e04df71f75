// What the stand-ins for the libraries' functions need of signals.c.
#ifndef LURCHER_SIGNALS_H
#define LURCHER_SIGNALS_H

#include "server/server.h"

#define SIGNAL_BIT(number) (1ull << ((number) - 1))

#pragma GCC visibility push(hidden)

// These are sigaction and pthread_sigmask, as the program is to see them.
int __lurcher_set_action(int number, const struct sigaction *action, struct sigaction *old);
int __lurcher_set_mask(int how, const uint64_t *set, uint64_t *old);

#pragma GCC visibility pop

#endif
