/* What a manager hands to its nodes. */
#include "classad/print.h"
#include "dag/manager/run.h"

static void add(DagRun *run, SubmitVariables *list, const char *name, const char *value)
{
    AUTO_BUF Buf literal = {0};
    for (; *value; value++)
        buf_add(&literal, *value == '$' ? STR("$(DOLLAR)") : (Str){value, 1});
    VEC_PUSH_IN(&run->arena, list,
                (SubmitVariable){str_from(name), arena_str(&run->arena, buf_str(&literal))});
}

static void hand_down(DagRun *run, const char *command, const char *attribute)
{
    const char *value = ad_get_string(run->own_job, attribute, NULL);
    if (value)
        add(run, &run->handed_down, command, value);
}

/* The manager of a sub-DAG has them under their prefix already. */
static void hand_down_inherited(DagRun *run)
{
    Arena *arena = &run->arena;
    const char *prefix = run->settings.inherited_prefix.ptr;
    const char *own_prefix = ad_has(run->own_job, "DAGManJobId") ? prefix : "";
    for (Str rest = run->settings.inherited, name;
         str_next_token(&rest, CONFIG_LIST_SEPARATORS, &name);) {
        const Expr *expr =
            ad_get_expr(run->own_job, arena_printf(arena, "%s" STR_FMT, own_prefix, STR_ARG(name)));
        if (expr)
            add(run, &run->handed_down, arena_printf(arena, "MY.%s" STR_FMT, prefix, STR_ARG(name)),
                expr_text(arena, expr));
    }
}

void heritage_settle(DagRun *run)
{
    run->batch_name = ad_get_string(run->own_job, "JobBatchName", run->batch_name);
    run->batch_id = ad_get_string(run->own_job, "JobBatchId", run->batch_id);
    add(run, &run->handed_down, "batch_name", run->batch_name);
    hand_down(run, "accounting_group", "AcctGroup");
    hand_down(run, "accounting_group_user", "AcctGroupUser");
    hand_down_inherited(run);
    if (run->settings.of[DAG_NO_JOB_LOGS])
        add(run, &run->imposed, "log", "");
    if (run->settings.of[DAG_NO_NOTIFICATION])
        add(run, &run->imposed, "notification", "never");
}
