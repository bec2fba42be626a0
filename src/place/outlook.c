#include "place/outlook.h"

#include "sizing/sizing.h"

#include <math.h>

enum {
    FIRST_HORIZON_MS = 8,
    GUESSES = 12,      /* at the run time */
    SETTLING_MS = 250, /* a program that has been steady for less has shown nothing */
    STEADY_WEIGHT = 4, /* of time that is spent steady, against time spent rising */
    SETTLED_MS = 3600000,
    LEAST_FRESH_MS = 10,
};

/* The doubt, as a variance of logarithms, that one finished job leaves. More jobs divide it. */
#define RUN_DOUBT 0.25
#define PEAK_DOUBT 0.09
/* No reading tells the peak more closely than a tenth. */
#define READING_DOUBT 0.01
/* A peak that is unlikely to be passed is this many standard deviations above the expected one. */
#define TOP_DEVIATIONS 2.0

/* A job with less than this chance of still running is not waited for. */
#define LIKELY_GONE 0.25

/* One way in which the run may go. */
typedef struct {
    double weight;
    double run_ms;
    double log_peak;
    double log_peak_variance;
} Guess;

/*
 * With no finished job to go by, the request is believed. As running jobs stay steady,
 * the belief falls to the geometric mean of the request and the most they
 * have used. That is the median if all that is known of the peak is that it lies between the two.
 * Over hours it falls the rest of the way, since the job may never end.
 */
static double believed_mib(const Evidence *evidence, int64_t now_ms)
{
    const Forecast *forecast = evidence->forecast;
    double limit_mib = (double)evidence->limit_mib, feared_mib = limit_mib;
    double seen_mib = fmax((double)MAX(forecast->seen_mib, evidence->peak_mib), 1);
    if (!evidence->has_ceiling) {
        /* A job with no sibling need not keep others out, unless such jobs have proved large. */
        feared_mib = limit_mib / FIRST_FEW;
        if (forecast->running <= (evidence->worked_ms > 0))
            feared_mib = fmin(feared_mib, fmax(SIZING_FIRST_MIB, evidence->stranger_mib));
        feared_mib = fmax(feared_mib, 2 * seen_mib);
    }
    double steady_ms = forecast->running ? (double)MAX(now_ms - forecast->rose_ms, 0) : 0;
    double rising_ms = (double)MAX(forecast->rose_ms - forecast->began_ms, 0) + SETTLING_MS;
    double doubt = (1 + rising_ms / (rising_ms + STEADY_WEIGHT * steady_ms)) / 2 /
                   (1 + steady_ms / SETTLED_MS);
    return fmin(seen_mib * pow(feared_mib / seen_mib, doubt), limit_mib);
}

static double peak_variance(const Forecast *forecast)
{
    return forecast->log_peak_mib.variance + PEAK_DOUBT / forecast->finished;
}

static int64_t within_limit(const Evidence *evidence, double mib)
{
    return (int64_t)ceil(fmin(fmax(mib, 1), (double)evidence->limit_mib));
}

/* A logarithm's spread overstates the top of a program with two sizes, so the plain one caps it. */
static int64_t top_from(const Evidence *evidence, double log_peak, double variance)
{
    const Spread *plain = &evidence->forecast->peak_mib;
    double own_mib = (double)evidence->peak_mib;
    double top_mib = plain->mean + TOP_DEVIATIONS * sqrtf(plain->variance);
    double most_mib = fmax(1.25 * top_mib, 2 * own_mib);
    double mib = fmin(exp(log_peak + TOP_DEVIATIONS * sqrt(variance)), most_mib);
    return within_limit(evidence, fmax(mib, own_mib + own_mib / 32));
}

int64_t outlook_first_claim_mib(const Evidence *evidence, int64_t now_ms)
{
    const Forecast *forecast = evidence->forecast;
    if (evidence->has_ceiling)
        return evidence->limit_mib;
    if (forecast->finished == 0)
        return within_limit(evidence, believed_mib(evidence, now_ms));
    return top_from(evidence, forecast->log_peak_mib.mean, peak_variance(forecast));
}

int64_t outlook_likely_peak_mib(const Evidence *evidence, int64_t now_ms)
{
    const Forecast *forecast = evidence->forecast;
    double mib = forecast->finished ? forecast->peak_mib.mean : believed_mib(evidence, now_ms);
    return within_limit(evidence, fmax(mib, (double)evidence->peak_mib));
}

void outlook_flat(Outlook *outlook, double mib, int64_t claim_mib)
{
    outlook->claim_mib = outlook->top_mib = claim_mib;
    outlook->shared_error = 0;
    for (int h = 0; h < HORIZONS; h++) {
        outlook->mean_mib[h] = (float)mib;
        outlook->variance[h] = 0;
        outlook->need_mib[h] = (float)((double)claim_mib - mib);
    }
}

static const Spread *share_at(const Forecast *forecast, double progress)
{
    return &forecast->share[MIN((int)(progress * FORECAST_STAGES), FORECAST_STAGES - 1)];
}

/* Student's t with five degrees of freedom, unscaled: no job is so odd as to be impossible. */
static double density(double squared_deviations)
{
    double base = 1 + squared_deviations / 5;
    return 1 / (base * base * base);
}

/* A job in its first stage may still be on its way up to that stage's level. */
static bool is_taking_off(const Evidence *evidence)
{
    return (double)evidence->worked_ms * FORECAST_STAGES <
           expf(evidence->forecast->log_run_ms.mean);
}

/* Given the run time, use is a noisy reading of the peak: one step of a Kalman filter. */
static void weigh_reading(Guess *guess, double mib, Spread share, int finished, bool is_floor)
{
    double mean = fmax(share.mean, 1e-3);
    double rounding = 0.25 / (mib * mib);
    double noise =
        share.variance / (mean * mean) + READING_DOUBT + PEAK_DOUBT / finished + rounding;
    double gap = log(mib / mean) - guess->log_peak;
    double variance = guess->log_peak_variance + noise, gain = guess->log_peak_variance / variance;
    if (is_floor && gap < 0)
        gap = gain = 0;
    guess->weight *= density(gap * gap / variance) / sqrt(variance);
    guess->log_peak += gain * gap;
    guess->log_peak_variance *= 1 - gain;
}

static Spread share_up_to(const Forecast *forecast, double progress)
{
    double stages = progress * FORECAST_STAGES, mean = 0, variance = 0;
    for (int stage = 0; stage < stages && stage < FORECAST_STAGES; stage++) {
        double part = MIN(stages - stage, 1) / stages;
        mean += part * forecast->share[stage].mean;
        variance += part * forecast->share[stage].variance;
    }
    return (Spread){(float)mean, (float)variance};
}

/* The mean so far tells how large the job is, and its present use then tells how far it has got. */
static void weigh_use(Guess *guess, const Evidence *evidence)
{
    const Forecast *forecast = evidence->forecast;
    double progress = (double)evidence->worked_ms / guess->run_ms;
    bool is_floor = is_taking_off(evidence);
    weigh_reading(guess, fmax(evidence->mean_mib, 1), share_up_to(forecast, progress),
                  forecast->finished, is_floor);
    weigh_reading(guess, (double)evidence->used_mib, *share_at(forecast, progress),
                  forecast->finished, is_floor);
}

/* Run times from the job's age upwards, with weights that add up to 1. */
static void make_guesses(const Evidence *evidence, Guess *guesses)
{
    const Forecast *forecast = evidence->forecast;
    double mean = forecast->log_run_ms.mean, total = 0;
    double deviation = sqrt(forecast->log_run_ms.variance + RUN_DOUBT / forecast->finished);
    double from = fmax((log((double)evidence->worked_ms + 1) - mean) / deviation, -2.5);
    double width = (fmax(2 * from, 0) + 2.5 - from) / GUESSES;
    for (int i = 0; i < GUESSES; i++) {
        double at = from + (i + 0.5) * width;
        guesses[i] = (Guess){density(at * at), exp(mean + at * deviation),
                             forecast->log_peak_mib.mean, peak_variance(forecast)};
        if (evidence->used_mib > 0)
            weigh_use(&guesses[i], evidence);
        total += guesses[i].weight;
    }
    for (int i = 0; i < GUESSES; i++)
        guesses[i].weight /= total;
}

/* Until all are added, `variance` holds the mean square, and `need_mib` the chance of running. */
static void add_guess(Outlook *outlook, const Guess *guess, const Evidence *evidence)
{
    const Forecast *forecast = evidence->forecast;
    double peak_mib = fmax(forecast->peak_mib.mean, 1);
    double doubt =
        forecast->peak_mib.variance / (peak_mib * peak_mib) + PEAK_DOUBT / forecast->finished;
    if (evidence->used_mib > 0) {
        doubt = fmin(guess->log_peak_variance, 1);
        peak_mib = exp(guess->log_peak + doubt / 2);
    }
    peak_mib = fmin(fmax(peak_mib, (double)evidence->peak_mib), (double)evidence->limit_mib);

    double pace = 1 / guess->run_ms, progress = (double)evidence->worked_ms * pace;
    double ahead = FIRST_HORIZON_MS * pace;
    for (int h = 0; h < HORIZONS && (h == 0 || progress + ahead < 1); h++) {
        const Spread *share = share_at(forecast, MIN(progress + ahead, 1));
        double mib = peak_mib * share->mean;
        outlook->mean_mib[h] += (float)(guess->weight * mib);
        double square = mib * mib + peak_mib * peak_mib * share->variance;
        outlook->variance[h] += (float)(guess->weight * square * (1 + doubt));
        outlook->need_mib[h] += (float)guess->weight;
        ahead *= M_SQRT2;
    }
}

void outlook_compute(Outlook *outlook, const Evidence *evidence, int64_t now_ms)
{
    const Forecast *forecast = evidence->forecast;
    if (forecast->finished == 0) {
        outlook_flat(outlook, believed_mib(evidence, now_ms),
                     outlook_first_claim_mib(evidence, now_ms));
        outlook->fresh_until_ms = now_ms + MAX((now_ms - forecast->rose_ms) / 16, LEAST_FRESH_MS);
        return;
    }

    Guess guesses[GUESSES];
    double mean = 0, square = 0;
    make_guesses(evidence, guesses);
    *outlook = (Outlook){0};
    for (const Guess *guess = guesses; guess < guesses + GUESSES; guess++) {
        add_guess(outlook, guess, evidence);
        mean += guess->weight * guess->log_peak;
        square += guess->weight * (guess->log_peak * guess->log_peak + guess->log_peak_variance);
    }
    outlook->top_mib = top_from(evidence, mean, fmax(square - mean * mean, 0));
    outlook->claim_mib = evidence->has_ceiling ? evidence->limit_mib : outlook->top_mib;

    outlook->shared_error = (float)(sqrt(PEAK_DOUBT) / forecast->finished);
    for (int h = 0; h < HORIZONS; h++) {
        float mib = outlook->mean_mib[h], chance = outlook->need_mib[h];
        outlook->variance[h] = MAX(outlook->variance[h] - mib * mib, 0);
        outlook->need_mib[h] =
            chance < LIKELY_GONE ? INFINITY : MAX((float)outlook->claim_mib - mib / chance, 0);
    }
    double span_ms = fmax(expf(forecast->log_run_ms.mean), (double)evidence->worked_ms);
    outlook->fresh_until_ms =
        now_ms + (int64_t)fmin(fmax(span_ms / (2 * FORECAST_STAGES), LEAST_FRESH_MS), INT32_MAX);
}
