/* Reaching the service, and starting it on demand. */
#pragma once

#include "client/client.h"

/* Gives a blocking socket, or -1. It fails as client_connect does. */
int service_reach(const char *home, StartWhen start, Error *err);
