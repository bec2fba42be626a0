/* As much of an X.509 proxy as a submit needs. Nothing is verified. */
#pragma once

#include "base/str.h"

/* When the first of its certificates expires. False unless `pem` has certificates and a key. */
bool proxy_read_expiry(Str pem, int64_t *epoch_s);
