/* What the engines tell the pool. */
#pragma once

#include "job/run.h"

/* For EngineHost.report; the context is the pool. */
void reports_take(void *context, const RunReport *report);
