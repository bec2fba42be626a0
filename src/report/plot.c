#include "report/plot.h"

#include "advise/wording.h"

#include <math.h>

double axis_place(Axis axis, double mib)
{
    double share = log(mib / axis.least_mib) / log(axis.most_mib / axis.least_mib);
    return axis.from + share * (axis.to - axis.from);
}

int64_t axis_next_tick(Axis axis, int64_t mib, int count)
{
    int stride = (int)ceil(log2(axis.most_mib / axis.least_mib) / count);
    mib = mib ? mib << stride : (int64_t)exp2(ceil(log2(MAX(axis.least_mib, 1))));
    return (double)mib <= axis.most_mib ? mib : 0;
}

void plot_open(Buf *out, int width, int height, const char *description)
{
    buf_printf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">", width, height,
               description);
}

void plot_line(Buf *out, double x1, double y1, double x2, double y2)
{
    buf_printf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>", x1, y1, x2, y2);
}

void plot_job_title(Buf *out, const JobUse *job)
{
    buf_printf(out, "<title>Job %s: ", job_id_text(job->id).text);
    if (job->request_mib)
        buf_printf(out, "requested %s, ", mib_text(job->request_mib).text);
    buf_printf(out, "%s %s</title>", job->kind == USE_STOPPED ? "stopped at" : "peak",
               mib_text(job->peak_mib).text);
}

void plot_label(Buf *out, double x, double y, const char *anchor, const char *format, ...)
{
    buf_printf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(out, format, arguments);
    va_end(arguments);
    buf_add(out, STR("</text>"));
}
