#include "dag/progress/rescue.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { HIGHEST_NUMBER = 999 };

const char *rescue_file(Arena *arena, const DagOptions *options, int number)
{
    const char *mark = options->files.paths.count > 1 ? "_multi" : "";
    return dag_file(arena, options, arena_printf(arena, "%s.rescue%03d", mark, number));
}

int rescue_newest(const DagOptions *options, const DagSettings *settings)
{
    AUTO_ARENA Arena arena = {0};
    int number = (int)MIN(settings->of[DAG_MAX_RESCUES], HIGHEST_NUMBER);
    while (number && access(rescue_file(&arena, options, number), F_OK) != 0)
        number--;
    return number;
}

int rescue_chosen(const DagOptions *options, const DagSettings *settings)
{
    if (options->rescue_from)
        return options->rescue_from;
    return settings->of[DAG_AUTO_RESCUE] && !options->save_file ? rescue_newest(options, settings)
                                                                : 0;
}

void rescue_choose(Arena *arena, DagOptions *options, const char *path)
{
    for (int number = 1; number <= HIGHEST_NUMBER; number++) {
        if (path_is_same_file(path, rescue_file(arena, options, number))) {
            options->rescue_from = number;
            return;
        }
    }
    options->save_file = strchr(path, '/') ? path : arena_printf(arena, "./%s", path);
}

bool rescue_set_aside(const DagOptions *options, const DagSettings *settings, int number,
                      Error *err)
{
    AUTO_ARENA Arena arena = {0};
    for (int each = rescue_newest(options, settings); each > number; each--) {
        const char *path = rescue_file(&arena, options, each);
        if (rename(path, arena_printf(&arena, "%s.old", path)) != 0 && errno != ENOENT)
            return fail_errno(err, "cannot rename %s", path);
    }
    return true;
}

static void add_heading(Buf *out, const DagProgress *progress, const DagOptions *options)
{
    const Node *final = progress->dag->final;
    bool final_done = final && progress->nodes[final->id].stage == STAGE_DONE;
    struct tm now = {0};
    gmtime_r(&(time_t){clock_epoch_s()}, &now);
    buf_printf(out,
               "# Rescue DAG file, created after running\n"
               "#   the %s DAG file\n"
               "# Created %d/%d/%d %02d:%02d:%02d UTC\n"
               "# Rescue DAG version: 2.0.1 (partial)\n"
               "#\n"
               "# Total number of Nodes: %lld\n"
               "# Nodes premarked DONE: %lld\n"
               "# Nodes that failed: %lld\n"
               "#   ",
               options->files.paths.items[0].ptr, now.tm_mon + 1, now.tm_mday, now.tm_year + 1900,
               now.tm_hour, now.tm_min, now.tm_sec, (long long)progress->total,
               (long long)progress->node_counts[STAGE_DONE] - final_done,
               (long long)progress->node_counts[STAGE_FAILED]);
    VEC_EACH(node, &progress->dag->nodes) {
        if (node_counts(*node) && progress->nodes[(*node)->id].stage == STAGE_FAILED)
            buf_printf(out, "%s,", (*node)->name.ptr);
    }
    buf_add(out, STR("<ENDLIST>\n\n"));
}

static void add_node(Buf *out, const DagProgress *progress, const Node *node)
{
    const NodeState *state = &progress->nodes[node->id];
    const char *quote =
        strpbrk(node->name.ptr, " \t\r\v\f\\") && !strchr(node->name.ptr, '"') ? "\"" : "";
    if (state->stage == STAGE_DONE ||
        (state->stage == STAGE_FAILED && node_is_only_weak_parent(progress->dag, node)))
        buf_printf(out, "DONE %s%s%s\n", quote, node->name.ptr, quote);
    if (!node->retries || progress->settings->of[DAG_RESET_RETRIES])
        return;
    int left = node->retries - state->retry;
    if (state->gave_up)
        buf_printf(
            out,
            "# %d of %d retries performed; remaining attempts aborted after node returned %d\n",
            state->retry, node->retries, state->value);
    else
        buf_printf(out, "# %d of %d retries already performed; %d remaining\n", state->retry,
                   node->retries, left);
    buf_printf(out, "RETRY %s%s%s %d", quote, node->name.ptr, quote, left);
    if (node->unless_exit.is_set)
        buf_printf(out, " UNLESS-EXIT %d", node->unless_exit.code);
    buf_add_char(out, '\n');
}

void rescue_format(Buf *out, const DagProgress *progress, const DagOptions *options)
{
    add_heading(out, progress, options);
    VEC_EACH(node, &progress->dag->nodes) {
        if ((*node)->kind == NODE_JOB || (*node)->kind == NODE_SUBDAG)
            add_node(out, progress, *node);
    }
}

bool rescue_write(const DagProgress *progress, const DagOptions *options, int number, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    rescue_format(&text, progress, options);
    return file_replace(rescue_file(&arena, options, number), buf_str(&text), 0666, FILE_DURABLE,
                        err);
}
