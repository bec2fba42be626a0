/*
 * The file of -print-format: a SELECT line, a line for each column, then WHERE and SUMMARY.
 *
 *     SELECT
 *        ClusterId     AS ID  PRINTAS JOB_ID WIDTH -8
 *        RequestMemory AS ASKED WIDTH AUTO PRINTAS READABLE_MB
 *     WHERE JobStatus == 2
 *     SUMMARY STANDARD
 */
#pragma once

#include "listing/listing.h"
#include "listing/selection.h"

/* What goes around the table. */
typedef struct {
    bool no_title;
    bool no_summary;
} Surroundings;

/* Adds to the listing's layout and order, and narrows the selection. */
bool print_format_read(const char *path, Listing *listing, Selection *selection,
                       Surroundings *surroundings, Error *err);
