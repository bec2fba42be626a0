/* Private to this folder: what the SVG plots share. */
#pragma once

#include "advise/use.h"
#include "base/buf.h"

/* Sizes on a logarithmic scale, between two coordinates. */
typedef struct {
    double least_mib, most_mib;
    double from, to;
} Axis;

double axis_place(Axis axis, double mib);

/* The round size after `mib` (0 for the first), of about `count` along the axis; 0 after the last.
 */
int64_t axis_next_tick(Axis axis, int64_t mib, int count);

/* `description` is for screen readers. */
void plot_open(Buf *out, int width, int height, const char *description);
void plot_line(Buf *out, double x1, double y1, double x2, double y2);

/* What is shown when a job's mark is pointed at: its id, request and peak. */
void plot_job_title(Buf *out, const JobUse *job);

/* `anchor` is "start", "middle" or "end", and the text is HTML. */
void plot_label(Buf *out, double x, double y, const char *anchor, const char *format, ...)
    PRINTF_LIKE(5);
