#include "cli/htcondor_dag.h"

#include "base/escape.h"
#include "cli/output.h"
#include "cli/tending.h"
#include "dag/dag.h"
#include "schedd/inline_nodes.h"
#include "schedd/staging.h"
#include "sys/file.h"
#include "sys/path.h"

#include <inttypes.h>

enum { DEEPEST_SUB_DAG = 8 };

typedef struct {
    bool in_main_file, elsewhere;
} InlineUse;

/* What cannot be read is for DAGMan to judge; a sub-DAG may not have been written yet. */
static void find_inline(const char *path, const char *folder, int depth, InlineUse *use)
{
    AUTO_ARENA Arena arena = {0};
    DagFiles files = {.folder = folder};
    VEC_PUSH_IN(&arena, &files.paths, str_from(path));
    Dag dag;
    Error ignored;
    (void)dag_read(&dag, &arena, &files, &ignored);
    VEC_EACH(each, &dag.nodes) {
        const Node *node = *each;
        if (node->description) {
            Str main_file = str_from(depth == 0 ? path : NULL);
            bool is_main = str_equal(str_from(node->description->place.source->name), main_file) &&
                           str_equal(str_from(node->place.source->name), main_file);
            *(is_main ? &use->in_main_file : &use->elsewhere) = true;
        } else if (node->kind == NODE_SUBDAG && depth < DEEPEST_SUB_DAG && !use->elsewhere) {
            const char *within = *node->folder ? node->folder : ".";
            find_inline(path_join(&arena, within, node->file), within, depth + 1, use);
        }
    }
}

/* The copy keeps its name from run to run, so that its rescue files are found. */
static bool use_copy(Arena *arena, HtcondorRequest *request, Error *err)
{
    const char *path = request->source.path;
    const char *copy =
        arena_printf(arena, "%.*s.plimsoll.dag", (int)(strlen(path) - strlen(".dag")), path);
    if (!request->is_dry_run && !inline_nodes_move_out(path, copy, err))
        return false;
    complain("DAGMan runs %s, a copy that has the inline descriptions in files", copy);
    VEC_EACH(word, &request->passed)
        *word = *word == path ? copy : *word;
    request->source.path = copy;
    return true;
}

/* Before version 24, DAGMan refuses an inline description unless it submits the nodes itself. */
static bool avoid_inline(Arena *arena, HtcondorRequest *request, Error *err)
{
    InlineUse use = {0};
    VEC_EACH(word, &request->passed) {
        if (str_ends_with_nocase(str_from(*word), STR(".dag")))
            find_inline(*word, NULL, *word != request->source.path, &use);
    }
    if (use.elsewhere)
        return fail(err, "a file that the DAG names has inline descriptions");
    return !use.in_main_file || use_copy(arena, request, err);
}

void htcondor_dag_prepare(Arena *arena, HtcondorRequest *request, Buf *settings)
{
    Staged staged;
    Error err;
    if (!staging_prepare(arena, !request->is_dry_run, &staged, &err) ||
        !avoid_inline(arena, request, &err)) {
        complain("the nodes go as they are, without the guard or retries: %s", err.message);
        return;
    }
    SlotSurvey survey;
    LargestSlot largest = slot_survey_begin(&survey, &request->schedd);
    const char *const variables[][2] = {
        {"_CONDOR_DAGMAN_USE_DIRECT_SUBMIT", "false"},
        {"_CONDOR_DAGMAN_CONDOR_SUBMIT_EXE", staged.submitter},
        {LARGEST_SLOT_VARIABLE, arena_printf(arena, "%" PRId64, largest.find_mib(largest.context))},
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        setenv(variables[i][0], variables[i][1], true);
        buf_printf(settings, "%s=", variables[i][0]);
        escape_shell(settings, str_from(variables[i][1]));
        buf_add_char(settings, ' ');
    }
}
