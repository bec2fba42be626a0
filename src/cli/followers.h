/* What `q` says of the clusters that wait for another under `run --after`, outside the queue. */
#pragma once

#include "base/buf.h"
#include "client/job_source.h"

/* Appends a line for each that `who` selects, up to a screenful. `pool` is read for its tallies. */
bool followers_add_notes(Buf *out, JobSource *pool, const Selection *who, Error *err);
