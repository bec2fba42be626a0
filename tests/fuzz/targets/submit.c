/* Reads a submit file, and checks it or makes its first jobs, whose ads must be well formed. */
#include "check/check.h"
#include "classad/lines.h"
#include "fuzz.h"
#include "submit/expand.h"

static bool next_cluster(void *context, int32_t *cluster, Error *err)
{
    (void)context, (void)err;
    *cluster = 1;
    return true;
}

static void take_job(void *context, Str lines)
{
    REQUIRE(ad_add_lines(ad_new(context, NULL), lines, SYNTAX_STORED) == 0);
}

static void take_cluster(void *context, int32_t cluster, Str lines)
{
    (void)cluster;
    take_job(context, lines);
}

void fuzz(Arena *arena, Str input)
{
    Error err;
    Str text = fuzz_main_file();
    SubmitSource source = {
        .path = "fuzz.sub",
        .text = &text,
        .keep_going = input.len % 4 == 0,
        .config = config_load_text(arena, "defaults", STR(""), (ConfigOptions){0}, &err)};
    REQUIRE(source.config);
    SubmitFile *file = submit_read(arena, &source, &err);
    SubmitSink sink = {next_cluster, take_cluster, take_job, .context = arena};
    if (file && source.keep_going)
        check_submit(arena, file);
    else if (file)
        submit_expand(file, &(ExpandOptions){.rigour = RIGOUR_OFFLINE, .max_jobs = 8}, &sink, &err);
}
