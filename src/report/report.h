/* Requests against use, as one HTML page that needs no network. Its size is bounded. */
#pragma once

#include "advise/survey.h"
#include "place/amounts.h"

typedef struct Report Report;

Report *report_new(SurveyOptions options);
void report_free(Report *report);

void report_add(Report *report, const Ad *job);

/*
 * Appends the page, after the last job has been added. The gain from packing is worked out for
 * `machine`, among others. Returns the finished survey, which lives as long as the report.
 */
const Survey *report_write(Report *report, Buf *out, const char *title, const Amounts *machine,
                           int64_t now);
