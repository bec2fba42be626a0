/*
 * Random bytes seldom get past a parser, so here they choose a well-formed config and submit file.
 * Both are checked, and the jobs are made and judged as a pool would. Set FUZZ_SHOW to see the
 * files.
 */
#include "check/check.h"
#include "check/fix.h"
#include "classad/lines.h"
#include "config/rules.h"
#include "fuzz.h"
#include "generator.h"
#include "job/job.h"
#include "job/ladder.h"
#include "pool/inventory.h"
#include "submit/expand.h"

#include <stdio.h>

typedef struct {
    Arena *arena;
    Site site; /* its rules are NULL if a pool would refuse the config */
    Ad *cluster;
} Pool;

static bool next_cluster(void *context, int32_t *cluster, Error *err)
{
    (void)context, (void)err;
    *cluster = 1;
    return true;
}

static Ad *load_whole(Arena *arena, Str lines, const Ad *parent)
{
    Ad *ad = ad_new(arena, parent);
    REQUIRE(ad_add_lines(ad, arena_str(arena, lines), SYNTAX_STORED) == 0);
    return ad;
}

static void take_cluster(void *context, int32_t cluster, Str lines)
{
    Pool *pool = context;
    pool->cluster = load_whole(pool->arena, lines, NULL);
    ad_set_int(pool->cluster, "ClusterId", cluster);
    ladder_preview(pool->cluster, 0);
}

static void take_job(void *context, Str lines)
{
    Pool *pool = context;
    Job job = {.id = {1, 0}, .ad = load_whole(pool->arena, lines, pool->cluster)};
    if (!pool->site.rules)
        return;
    AUTO_BUF Buf why = {0};
    job_can_ever_start(&pool->site, job.ad, &why);
    job_admit(&pool->site, &job);
    job_settle(&pool->site, &job);
    REQUIRE(job.startable + job.state.stalled + job.leaves <= 1);
}

static void show_findings(Findings findings, const MacroSet *set)
{
    AUTO_BUF Buf text = {0};
    findings_render(&text, &findings, SEVERITY_NOTE, false);
    findings_render_json(&text, &findings);
    REQUIRE(str_find_char(buf_str(&text), '\033') < 0);
    edits_apply(&text, &findings, set->sources.items[0], set->sources.items[0]->text, false);
}

void fuzz(Arena *arena, Str input)
{
    AUTO_BUF Buf config_text = {0};
    AUTO_BUF Buf submit_text = {0};
    generate_submit_file(&input, &submit_text);
    generate_config(&input, &config_text);
    if (getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s----\n%s", buf_cstr(&config_text), buf_cstr(&submit_text));

    Error err;
    const Config *config =
        config_load_text(arena, "fuzz.conf", buf_str(&config_text), (ConfigOptions){0}, &err);
    if (!config)
        return;
    show_findings(check_config(arena, config), config->macros);

    Machine machine;
    Pool pool = {arena, {.machine = &machine, .max_evictions = 1, .now_ms = 1700000000000}};
    if (inventory_take(&machine, arena, config, "/", &err))
        pool.site.rules = config_rules(config, arena, &err);

    Str text = buf_str(&submit_text);
    SubmitFile *file = submit_read(arena, &(SubmitSource){"fuzz.sub", &text, config}, &err);
    if (!file)
        return;
    SubmitSink sink = {next_cluster, take_cluster, take_job, .context = &pool};
    REQUIRE(submit_expand(file, &(ExpandOptions){.rigour = RIGOUR_OFFLINE}, &sink, &err) ||
            err.file[0]);
    show_findings(check_submit_offline(arena, file), &file->macros);
}
