/* The pool's slots, as `status` and `why` see them. */
#pragma once

#include "pool/state.h"

/* Appends the ads, as client_slots describes them. */
void slot_ads_write(Pool *pool, Buf *ads);
