/*
 * simulate-packing [--auto | --reserve] [--machine MB] [--memory MB] [--cpus N] [--seconds S]
 * [--lateness MB] [--fault-us US_PER_MB] [--cores N] [--delay-ms MS] < CSV
 *
 * Reads what tests/peers/make-timelines writes, scales it as tests/peers/pack does, and prints the
 * same figures from a simulation.
 */
#include "simulator.h"

#include "base/map.h"
#include "place/gain.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>

enum { CLEAR_MIB = 3 }; /* kept beneath a request, for the program itself */

typedef struct {
    double machine_mib, memory_mib, cpus, seconds, lateness_mib, fault_us, cores, delay_ms;
    Terms terms;
} Options;

static bool parse_options(int argc, char **argv, Options *options)
{
    static const struct option known[] = {{"machine", required_argument},
                                          {"memory", required_argument},
                                          {"cpus", required_argument},
                                          {"seconds", required_argument},
                                          {"lateness", required_argument},
                                          {"fault-us", required_argument},
                                          {"cores", required_argument},
                                          {"delay-ms", required_argument},
                                          {"auto", no_argument},
                                          {"reserve", no_argument},
                                          {0}};
    double *figures[] = {&options->machine_mib, &options->memory_mib,   &options->cpus,
                         &options->seconds,     &options->lateness_mib, &options->fault_us,
                         &options->cores,       &options->delay_ms};
    for (int index = 0, found; (found = getopt_long(argc, argv, "", known, &index)) != -1;) {
        if (found != 0)
            return false;
        if (known[index].has_arg == no_argument)
            options->terms = known[index].name[0] == 'a' ? TERMS_AUTO : TERMS_RESERVED;
        else if (!str_to_double(str_from(optarg), figures[index]) || !(*figures[index] >= 1))
            return false;
    }
    return optind == argc;
}

static int number_program(Map *programs, Str name)
{
    int *number = map_get(programs, name);
    if (!number) {
        number = arena_alloc(programs->arena, sizeof *number);
        *number = (int)programs->count;
        map_put(programs, str_from(arena_printf(programs->arena, STR_FMT, STR_ARG(name))), number);
    }
    return *number;
}

static bool parse_job(Str line, const Options *options, Map *programs, SimJob *job)
{
    Str name, request, seconds;
    double scale = options->memory_mib / options->machine_mib, mib;
    *job = (SimJob){.terms = options->terms, .cpus = 1};
    if (!str_cut(line, ',', &name, &line) || !str_cut(line, ',', &request, &line) ||
        !str_cut(line, ',', &seconds, &line) || !str_to_double(request, &mib) ||
        !(mib <= options->machine_mib) || !str_to_double(seconds, &job->seconds) ||
        !(job->seconds > 0))
        return false;
    job->program = number_program(programs, name);
    job->request_mib = (int64_t)fmax(round(mib * scale), CLEAR_MIB + 1);

    AUTO_VEC VEC(double) sizes = {0};
    for (Str word; str_next_token(&line, " \r\n", &word);) {
        if (!str_to_double(word, &mib))
            return false;
        VEC_PUSH(&sizes, fmin(mib * scale, (double)(job->request_mib - CLEAR_MIB)));
    }
    size_t width = (sizes.count + MOST_STEPS - 1) / MOST_STEPS;
    for (size_t i = 0; i < sizes.count; i++) {
        job->steps = (int)(i / width) + 1;
        job->mib[i / width] = fmax(job->mib[i / width], sizes.items[i]);
    }
    return job->steps > 0;
}

static bool read_jobs(const Options *options, SimJobs *jobs)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_FREE char *line = NULL;
    Map programs = {.arena = &arena};
    size_t capacity = 0;
    for (int number = 1; getline(&line, &capacity, stdin) > 0; number++) {
        SimJob job;
        if (number == 1)
            continue;
        if (!parse_job(str_from(line), options, &programs, &job)) {
            fprintf(stderr,
                    "line %d is not the group,requested_mb,runtime_s,timeline of a job "
                    "that fits\n",
                    number);
            return false;
        }
        VEC_PUSH(jobs, job);
    }
    return jobs->count > 0;
}

/* The time that the jobs take in order, each holding its request, with no overhead. */
static double seconds_by_request(const SimJobs *jobs, SimMachine machine)
{
    typedef struct {
        double ends_s;
        int64_t mib;
    } Holder;
    AUTO_VEC VEC(Holder) running = {0};
    double now_s = 0, last_s = 0;
    VEC_EACH(job, jobs) {
        while (running.count &&
               (machine.memory_mib < job->request_mib || (int64_t)running.count >= machine.cpus)) {
            Holder *first = running.items;
            VEC_EACH(holder, &running)
                first = holder->ends_s < first->ends_s ? holder : first;
            now_s = first->ends_s;
            machine.memory_mib += first->mib;
            *first = running.items[--running.count];
        }
        machine.memory_mib -= job->request_mib;
        VEC_PUSH(&running, (Holder){now_s + job->seconds, job->request_mib});
        last_s = fmax(last_s, now_s + job->seconds);
    }
    return last_s;
}

/* What `run` would say that packing gains, after these jobs had run without it. */
static double estimate_gain(const SimJobs *jobs, SimMachine machine)
{
    AUTO_FREE Forecast *forecasts = xcalloc(jobs->count, sizeof *forecasts);
    AUTO_FREE GainGroup *groups = xcalloc(jobs->count, sizeof *groups);
    size_t count = 0;
    VEC_EACH(job, jobs) {
        Trace trace = {0};
        double peak_mib = 0;
        for (int step = 0; step < job->steps; step++) {
            trace_extend(&trace, (int64_t)ceil(job->mib[step]),
                         (int64_t)ceil(job->seconds * 1000 * (step + 1) / job->steps));
            peak_mib = fmax(peak_mib, job->mib[step]);
        }
        GainGroup *group = &groups[job->program];
        forecast_learn(&forecasts[job->program], &trace, (int64_t)ceil(peak_mib));
        *group = (GainGroup){&forecasts[job->program], {{1, job->request_mib}}, group->count + 1};
        count = MAX(count, (size_t)job->program + 1);
    }
    return gain_estimate(&(Amounts){{machine.cpus, machine.memory_mib}}, groups, count);
}

int main(int argc, char **argv)
{
    Options options = {65536, 1024, 64, 120, 0, 0, 2, 0, TERMS_PACKED};
    AUTO_VEC SimJobs jobs = {0};
    if (!parse_options(argc, argv, &options) || !read_jobs(&options, &jobs)) {
        fputs("usage: simulate-packing [--auto | --reserve] [--machine MB] [--memory MB] "
              "[--cpus N] [--seconds S] [--lateness MB] [--fault-us US_PER_MB] [--cores N] "
              "[--delay-ms MS] < CSV\n",
              stderr);
        return 2;
    }
    SimMachine machine = {(int64_t)options.memory_mib, (int64_t)options.cpus, options.lateness_mib,
                          options.fault_us / 1000,     options.cores,         options.delay_ms};
    double pace = options.seconds / seconds_by_request(&jobs, machine);
    double area = 0, work_s = 0, longest_s = 0;
    VEC_EACH(job, &jobs) {
        job->seconds *= pace;
        work_s += job->seconds;
        longest_s = fmax(longest_s, job->seconds);
        for (int step = 0; step < job->steps; step++)
            area += job->mib[step] * job->seconds / job->steps;
    }
    double bound_s = fmax(fmax(area / options.memory_mib, work_s / options.cpus), longest_s);

    double estimate = estimate_gain(&jobs, machine);
    SimResult result = simulate(&jobs, machine);
    printf("{\"speed_up\": %.3f, \"bound\": %.3f, \"estimate\": %.3f, \"jobs\": %zu, "
           "\"unfinished\": %d, "
           "\"restarts\": %d, \"fullest\": %.3f, \"paused_share\": %.3f, \"plans\": %lld, "
           "\"messages\": %lld}\n",
           options.seconds / result.seconds, options.seconds / bound_s, estimate, jobs.count,
           result.unfinished, result.restarts, result.fullest_mib / options.memory_mib,
           result.waited_s / work_s, (long long)result.plans, (long long)result.messages);
    return result.unfinished > 0;
}
