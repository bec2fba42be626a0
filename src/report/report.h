/* Requests against use, as one HTML page that needs no network. Its size is bounded. */
#pragma once

#include "classad/ad.h"

typedef struct Report Report;

Report *report_new(int64_t quantum_mib);
void report_free(Report *report);

void report_add(Report *report, const Ad *job);

/* Appends the page, after the last job has been added. Returns how many jobs it covers. */
size_t report_write(Report *report, Buf *out, const char *title, int64_t now);
