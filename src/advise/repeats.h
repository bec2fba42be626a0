/*
 * Recognises a job that comes a second time: from histories that overlap, a queue and the history
 * that followed it, a DAG's two logs, or a log and a history. Start it zeroed.
 */
#pragma once

#include "classad/ad.h"

typedef struct {
    struct SeenJob *slots;
    size_t capacity, count;
    bool has_logs, has_ads;
} Repeats;

typedef enum {
    RECORD_FIRST,
    RECORD_BETTER, /* it tells more of its job than the earlier record */
    RECORD_SPARE,
} RecordWorth;

/* Remembers the job as `number`, unless it is spare. If it is better, `*earlier` is the other. */
RecordWorth repeats_note(Repeats *repeats, const Ad *job, uint32_t number, uint32_t *earlier);

void repeats_free(Repeats *repeats);
