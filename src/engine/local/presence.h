/* Whether a pool has guards, told from its folder alone, as another host must. */
#pragma once

#include <stdbool.h>

/* A guard's log is locked for as long as it lives. Without locks, one that was killed counts. */
bool guards_may_live(const char *home, bool sees_their_locks);
