#include "place/forecast.h"

#include "sizing/timeline.h"

#include <math.h>

enum {
    REMEMBERED_JOBS = 64,
    TEXT_VERSION = 1,
    TEXT_SCALE = 1000,
    SPREADS = 3 + FORECAST_STAGES,
};

void spread_add(Spread *spread, double value, int count)
{
    double weight = 1.0 / count, gap = value - spread->mean;
    spread->mean += (float)(weight * gap);
    spread->variance = (float)((1 - weight) * (spread->variance + weight * gap * gap));
}

void forecast_learn(Forecast *forecast, const Trace *run, int64_t peak_mib)
{
    int count = forecast->finished = MIN(forecast->finished + 1, REMEMBERED_JOBS);
    double top_mib = (double)MAX(peak_mib, 1), run_ms = (double)run->length_ms;
    spread_add(&forecast->log_run_ms, log(run_ms), count);
    spread_add(&forecast->log_peak_mib, log(top_mib), count);
    spread_add(&forecast->peak_mib, top_mib, count);

    double width_ms = run_ms / FORECAST_STAGES;
    for (int stage = 0; stage < FORECAST_STAGES; stage++) {
        double mib = trace_mean_mib(run, stage * width_ms, (stage + 1) * width_ms);
        spread_add(&forecast->share[stage], MIN(MAX(mib, 1) / top_mib, 1), count);
    }
}

bool forecast_learn_timeline(Forecast *forecast, Str text, int64_t run_ms)
{
    Timeline timeline;
    if (!timeline_parse(text, &timeline))
        return false;
    Trace run = {0};
    run_ms = MAX(run_ms, 1);
    for (int step = 1; step <= timeline.count; step++) {
        int64_t until_ms = step < timeline.count ? MIN(step * timeline.step_ms, run_ms) : run_ms;
        trace_extend(&run, timeline.peak_mib[step - 1], until_ms);
    }
    forecast_learn(forecast, &run, timeline_peak_mib(&timeline));
    return true;
}

void forecast_note_start(Forecast *forecast, int64_t now_ms)
{
    if (forecast->running++ == 0)
        forecast->began_ms = forecast->rose_ms = now_ms;
}

void forecast_note_use(Forecast *forecast, int64_t used_mib, int64_t now_ms)
{
    forecast->seen_mib = MAX(forecast->seen_mib, used_mib);
    if (used_mib > forecast->risen_mib + forecast->risen_mib / 8) {
        forecast->risen_mib = used_mib;
        forecast->rose_ms = now_ms;
    }
}

double forecast_mean_mib(const Forecast *forecast)
{
    double sum = 0;
    for (int stage = 0; stage < FORECAST_STAGES; stage++)
        sum += forecast->share[stage].mean;
    return forecast->peak_mib.mean * sum / FORECAST_STAGES;
}

double forecast_run_ms(const Forecast *forecast)
{
    return exp(forecast->log_run_ms.mean + forecast->log_run_ms.variance / 2.0);
}

double forecast_long_run_ms(const Forecast *forecast)
{
    return exp(forecast->log_run_ms.mean + 3.0 * sqrtf(forecast->log_run_ms.variance));
}

/* In the order of the text. */
static Spread *spread_at(Forecast *forecast, int index)
{
    Spread *first[] = {&forecast->log_run_ms, &forecast->log_peak_mib, &forecast->peak_mib};
    int count = COUNT_OF(first);
    return index < count ? first[index] : &forecast->share[index - count];
}

static void add_figure(Buf *out, double figure)
{
    buf_add_char(out, ' ');
    buf_add_int(out, (int64_t)(figure * TEXT_SCALE + 0.5));
}

void forecast_format(Buf *out, const Forecast *forecast)
{
    Forecast copy = *forecast;
    buf_printf(out, "%d %d", TEXT_VERSION, forecast->finished);
    for (int i = 0; i < SPREADS; i++) {
        add_figure(out, spread_at(&copy, i)->mean);
        add_figure(out, sqrtf(spread_at(&copy, i)->variance));
    }
}

static bool take_integer(Str *rest, int64_t most, int64_t *value)
{
    Str word;
    return str_next_token(rest, " ", &word) && str_to_int(word, value) && *value >= 0 &&
           *value <= most;
}

bool forecast_parse(Str text, Forecast *forecast)
{
    Forecast read = *forecast;
    int64_t version, finished, mean, deviation;
    if (!take_integer(&text, TEXT_VERSION, &version) || version != TEXT_VERSION ||
        !take_integer(&text, REMEMBERED_JOBS, &finished))
        return false;
    read.finished = (int)finished;
    for (int i = 0; i < SPREADS; i++) {
        Spread *spread = spread_at(&read, i);
        int64_t most = spread == &read.peak_mib ? (int64_t)1 << 40 : spread >= read.share ? 1 : 44;
        if (!take_integer(&text, most * TEXT_SCALE, &mean) ||
            !take_integer(&text, most * TEXT_SCALE, &deviation))
            return false;
        *spread = (Spread){(float)mean / TEXT_SCALE, powf((float)deviation / TEXT_SCALE, 2)};
    }
    if (str_trim(text).len)
        return false;
    *forecast = read;
    return true;
}
