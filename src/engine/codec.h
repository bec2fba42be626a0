/* Orders and reports as bytes. What is read points into those bytes; see `reader->broken`. */
#pragma once

#include "base/wire.h"
#include "engine/engine.h"

/* Of all that passes between a service and its guards, which may be of an older release. */
enum { ENGINE_FORMAT_VERSION = 1 };

static inline bool run_id_equal(RunId a, RunId b)
{
    return job_id_equal(a.job, b.job) && a.attempt == b.attempt;
}

void run_id_put(Buf *out, RunId run);
RunId run_id_get(WireReader *reader);

void order_put(Buf *out, const RunOrder *order);
RunOrder order_get(WireReader *reader);

void report_put(Buf *out, const RunReport *report);
RunReport report_get(WireReader *reader);
