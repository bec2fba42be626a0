/*
 * Recovers a DAG, which is the input up to its first form feed, from a nodes log, which is the
 * rest. Whatever that holds, the DAG can be run to its end, and what its manager writes can be read
 * back.
 */
#include "base/plain_text.h"
#include "dag/manager/run.h"
#include "dag/progress/rescue.h"
#include "fuzz.h"
#include "sys/fd.h"

enum { MOST_JOBS = 1000, MOST_STEPS = 2000 };

/* Each job of a node takes memory, and a hundred million are allowed. */
static bool has_huge_cluster(Str text)
{
    Event event;
    Error end;
    bool is_huge = false;
    EventReader *reader = event_reader_adopt(fuzz_descriptor(text), STR(""), "log");
    while (!is_huge && event_reader_next(reader, &event, &end) == EVENT_READ) {
        Str word = STR("");
        int64_t count;
        for (int i = 0; i < 4; i++)
            str_next_token(&event.text, " ", &word);
        is_huge = str_to_int(word, &count) && count > MOST_JOBS;
    }
    event_reader_free(reader);
    return is_huge;
}

static void check_counts(const DagProgress *progress)
{
    int64_t counts[STAGE_COUNT] = {0};
    size_t queued = 0;
    VEC_EACH(node, &progress->dag->nodes) {
        Stage stage = progress->nodes[(*node)->id].stage;
        counts[stage] += node_counts(*node);
        queued += stage == STAGE_QUEUED;
    }
    REQUIRE(memcmp(counts, progress->node_counts, sizeof counts) == 0);
    REQUIRE(queued == progress->by_cluster.count);
    for (ProcState state = PROC_IDLE; state < PROC_ENDED; state++)
        REQUIRE(progress->proc_counts[state] >= 0 && (queued || !progress->proc_counts[state]));
}

static void open_log(Arena *arena, NodesLog *log, int fd)
{
    Error err;
    REQUIRE(nodes_log_open(log, arena_printf(arena, "/proc/self/fd/%d", fd), false, &err));
}

static void check_log_begun_again(DagRun *run)
{
    AUTO_CLOSE int fd = fuzz_descriptor(STR(""));
    NodesLog log = {.fd = -1};
    DagProgress again;
    Error err;
    open_log(&run->arena, &log, fd);
    dag_progress_start(&again, &run->dag, &run->settings);
    REQUIRE(nodes_log_begin_again(&log, &run->progress, &err));
    REQUIRE(nodes_log_replay(&log, &again, &err));
    check_counts(&again);
    for (size_t i = 0; i < run->dag.nodes.count; i++)
        REQUIRE(run->progress.nodes[i].stage != STAGE_DONE || again.nodes[i].stage == STAGE_DONE);
    dag_progress_free(&again);
    nodes_log_close(&log);
}

/* Everything that is due succeeds. Returns whether anything was. */
static bool take_step(DagProgress *progress)
{
    static const RecordKind ends[] = {
        [STAGE_PRE] = RECORD_PRE, [STAGE_READY] = RECORD_ENDED, [STAGE_POST] = RECORD_POST};
    const MapEntry *queued = map_next(&progress->by_cluster, NULL);
    if (queued) {
        const NodeState *state = queued->value;
        const Node *node = progress->dag->nodes.items[state - progress->nodes];
        dag_progress_take_record(progress, &(Record){RECORD_ENDED, node, state->cluster});
        return true;
    }
    for (Stage stage = STAGE_PRE; stage <= STAGE_POST; stage++) {
        const Node *node = dag_progress_next(progress, stage);
        if (node) {
            dag_progress_take_record(progress, &(Record){ends[stage], node});
            return true;
        }
    }
    return false;
}

static void check_it_ends(DagProgress *progress)
{
    VEC_EACH(category, &progress->dag->categories) {
        if ((*category)->max_jobs == 0)
            return;
    }
    int steps = 0;
    while (steps < MOST_STEPS && take_step(progress))
        steps++;
    check_counts(progress);
    REQUIRE(steps == MOST_STEPS || dag_progress_is_over(progress));
}

static void check_rescue_file(DagRun *run)
{
    AUTO_BUF Buf text = {0};
    Error err;
    rescue_format(&text, &run->progress, run->options);
    REQUIRE(dag_apply_rescue(&run->dag, &(MacroSource){.name = "", .text = buf_str(&text)}, &err));
    VEC_EACH(node, &run->dag.nodes) {
        if ((*node)->common_vars && !strchr((*node)->name.ptr, '"'))
            REQUIRE((*node)->done == (run->progress.nodes[(*node)->id].stage == STAGE_DONE));
    }
}

static void check_run_log(DagRun *run)
{
    run_log_add_summary(run);
    for (size_t i = 0; i < run->run_log.len; i++)
        REQUIRE((unsigned char)run->run_log.ptr[i] >= ' ' || strchr("\n\t", run->run_log.ptr[i]));
}

void fuzz(Arena *arena, Str input)
{
    AUTO_BUF Buf failures = {0};
    DagOptions options = {0};
    DagRun run = {.options = &options, .nodes_log.fd = -1, .failures = &failures};
    Str text = str_skip(input, fuzz_main_file().len + 1);
    Error err;
    VEC_PUSH_IN(arena, &options.files.paths, STR(FUZZ_MAIN_PATH));
    if (!dag_read(&run.dag, arena, &options.files, &err) || has_huge_cluster(text))
        return;
    run.settings.of[DAG_ALWAYS_RUN_POST] = input.len % 2 == 1;

    AUTO_CLOSE int fd = fuzz_descriptor(text);
    open_log(arena, &run.nodes_log, fd);
    dag_progress_start(&run.progress, &run.dag, &run.settings);
    REQUIRE(nodes_log_replay(&run.nodes_log, &run.progress, &err) ||
            !plain_text_check_line_ends(text, "log", &err));
    check_counts(&run.progress);
    check_log_begun_again(&run);
    check_run_log(&run);
    check_it_ends(&run.progress);
    check_rescue_file(&run);

    dag_progress_free(&run.progress);
    nodes_log_close(&run.nodes_log);
    buf_free(&run.run_log);
    arena_free(&run.arena);
}
