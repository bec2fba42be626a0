/* How a batch is getting on: a live bar on a terminal, and plain lines anywhere else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t total;
    int64_t done; /* however they ended */
    int64_t failed;
    int64_t removed; /* of those */
    int64_t running;
    int64_t idle;
    int64_t held;
    int64_t retried;
} Progress;

typedef struct {
    bool is_live;
    int64_t began_ms;
    int64_t shown_ms; /* 0 until something has been shown */
    Progress shown;
    int64_t last_done_ms; /* when `done` last rose */
} ProgressView;

ProgressView progress_begin(void);
void progress_show(ProgressView *view, const Progress *progress);

/* Takes the bar off the terminal, so that something else can be printed. */
void progress_clear(const ProgressView *view);
