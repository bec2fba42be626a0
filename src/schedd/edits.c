#include "schedd/edits.h"

#include "classad/print.h"

#include <inttypes.h>

enum { FEW_EDITS = 16, MOST_EDITS = 48, MOST_RUNS_OF_IDS = 2000 };

typedef struct {
    Arena *arena;
    int64_t now, held_by;
    bool keeps_first; /* jobs whose first requests differ get separate calls, to record those */
} Maker;

typedef struct {
    Assignments assignments;
    Remedies remedies;
} Group;

typedef VEC(Group *) Groups;

typedef struct {
    int32_t cluster, first, last;
} IdRun;

typedef VEC(IdRun) IdRuns;

static int compare_remedies(const void *a, const void *b)
{
    JobId first = ((const Remedy *)a)->id, second = ((const Remedy *)b)->id;
    return first.cluster != second.cluster
               ? (first.cluster > second.cluster ? 1 : -1)
               : (first.proc > second.proc) - (first.proc < second.proc);
}

/* The schedd tries the constraint on every job that it has, so this is a search tree. */
static void add_runs(Buf *out, const IdRun *runs, size_t count)
{
    if (count == 1) {
        buf_printf(out, "ClusterId == %d && ", runs->cluster);
        if (runs->first == runs->last)
            buf_printf(out, "ProcId == %d", runs->first);
        else
            buf_printf(out, "ProcId >= %d && ProcId <= %d", runs->first, runs->last);
        return;
    }
    const IdRun *middle = runs + count / 2;
    if (middle[-1].cluster != middle->cluster)
        buf_printf(out, "ClusterId < %d ? (", middle->cluster);
    else if (runs->cluster == runs[count - 1].cluster)
        buf_printf(out, "ProcId < %d ? (", middle->first);
    else
        buf_printf(out, "ClusterId < %d || ClusterId == %d && ProcId < %d ? (", middle->cluster,
                   middle->cluster, middle->first);
    add_runs(out, runs, count / 2);
    buf_add_cstr(out, ") : (");
    add_runs(out, middle, count - count / 2);
    buf_add_char(out, ')');
}

/* Moves to `taken` as many as fit in one argument, and gives the constraint that names them. */
static const char *take_ids(Arena *arena, Remedies *from, Remedies *taken, const char *condition)
{
    enum { LONGEST_ARGUMENT = 120 * 1024 };
    VEC_SORT(from, compare_remedies);
    AUTO_BUF Buf text = {0};
    size_t count = 0;
    for (size_t most = MOST_RUNS_OF_IDS; !text.len || text.len > LONGEST_ARGUMENT; most /= 2) {
        IdRuns runs = {0};
        for (count = 0; count < from->count; count++) {
            JobId id = from->items[count].id;
            if (runs.count && VEC_LAST(&runs).cluster == id.cluster &&
                VEC_LAST(&runs).last == id.proc - 1)
                VEC_LAST(&runs).last = id.proc;
            else if (runs.count < most)
                VEC_PUSH_IN(arena, &runs, (IdRun){id.cluster, id.proc, id.proc});
            else
                break;
        }
        buf_clear(&text);
        buf_add_char(&text, '(');
        if (runs.items)
            add_runs(&text, runs.items, runs.count);
        buf_printf(&text, ") && %s", condition);
    }
    *taken = (Remedies){from->items, count, count};
    *from = (Remedies){from->items + count, from->count - count, from->count - count};
    return arena_cstr(arena, buf_str(&text));
}

static const char *still_held(Arena *arena, int64_t held_by)
{
    return arena_printf(arena,
                        "JobStatus == 5 && HoldReasonCode != 1 && EnteredCurrentStatus <= %" PRId64,
                        held_by);
}

static const char *condition_of(const Maker *maker, const Remedy *remedy)
{
    if (remedy->kind == REMEDY_RAISE_HELD)
        return still_held(maker->arena, maker->held_by);
    return arena_printf(maker->arena, "JobStatus == 1 && RequestMemory %s %" PRId64,
                        remedy->kind == REMEDY_SHRINK ? ">" : "<", remedy->to_mib);
}

static void set(Arena *arena, Assignments *to, const char *name, const char *value)
{
    VEC_PUSH_IN(arena, to, (Assignment){name, value});
}

static void set_number(Arena *arena, Assignments *to, const char *name, int64_t number)
{
    set(arena, to, name, arena_printf(arena, "%" PRId64, number));
}

static void set_request(Arena *arena, Assignments *to, const Remedy *remedy)
{
    const Ad *job = remedy->job;
    const Expr *request = ad_get_expr(job, "RequestMemory");
    bool is_plain = !request || request->kind == EXPR_LITERAL;
    if (!remedy->steps.count) {
        set(arena, to, "RequestMemory",
            is_plain ? arena_printf(arena, "%" PRId64, remedy->to_mib)
                     : arena_printf(arena, "max({%" PRId64 ", %s})", remedy->to_mib,
                                    expr_text(arena, request)));
        return;
    }
    set(arena, to, ATTR_LADDER, retries_list_text(arena, &remedy->steps));
    if (is_plain) {
        const Expr *release = ad_get_expr(job, "PeriodicRelease");
        retries_assign(arena, to, true, false,
                       (OwnRules){.release = release ? expr_text(arena, release) : NULL});
    }
}

/* Each change has an attribute of its own, named after its time, so none overwrites another. */
static Assignments assignments_of(const Maker *maker, const Remedy *remedy)
{
    Arena *arena = maker->arena;
    Assignments all = {0};
    set_request(arena, &all, remedy);
    if (maker->keeps_first && !ad_has(remedy->job, ATTR_FIRST_REQUEST))
        set_number(arena, &all, ATTR_FIRST_REQUEST, remedy->first_mib);
    if (remedy->kind == REMEDY_RAISE_HELD)
        set_number(arena, &all, ATTR_RAISED_FOR, maker->held_by);
    if (remedy->kind == REMEDY_SHRINK)
        set_number(arena, &all, ATTR_SHRUNK_AT, maker->now);
    set(arena, &all, arena_printf(arena, "PlimsollTend%" PRId64, maker->now),
        arena_printf(arena, "\"%s to %" PRId64 " MB: %s\"",
                     remedy->kind == REMEDY_SHRINK ? "lowered" : "raised", remedy->to_mib,
                     remedy->kind == REMEDY_RAISE_HELD ? "it was held for memory"
                     : remedy->kind == REMEDY_SHRINK   ? "its siblings used less"
                                                       : "its siblings needed more"));
    return all;
}

static void add_to_groups(const Maker *maker, const Remedy *remedy, Map *by_text, Groups *groups)
{
    AUTO_ARENA Arena scratch = {0};
    AUTO_BUF Buf text = {0};
    Maker trial = *maker;
    trial.arena = &scratch;
    Assignments assignments = assignments_of(&trial, remedy);
    VEC_EACH(each, &assignments)
        buf_printf(&text, "%s=%s\n", each->name, each->value);

    Group *group = map_get(by_text, buf_str(&text));
    if (!group) {
        group = ARENA_NEW(maker->arena, Group);
        group->assignments = assignments_of(maker, remedy);
        map_put(by_text, arena_str(maker->arena, buf_str(&text)), group);
        VEC_PUSH_IN(maker->arena, groups, group);
    }
    VEC_PUSH_IN(maker->arena, &group->remedies, *remedy);
}

static Groups group_alike(const Maker *maker, const Remedies *remedies)
{
    Groups groups = {0};
    Map by_text = {.arena = maker->arena};
    for (RemedyKind kind = REMEDY_RAISE_HELD; kind <= REMEDY_SHRINK; kind++) {
        VEC_EACH(remedy, remedies) {
            if (remedy->kind == kind)
                add_to_groups(maker, remedy, &by_text, &groups);
        }
    }
    return groups;
}

Edits edits_make(Arena *arena, const Schedd *schedd, const Remedies *remedies, int64_t now)
{
    Maker maker = {.arena = arena, .now = now, .keeps_first = true};
    VEC_EACH(remedy, remedies) {
        if (remedy->kind == REMEDY_RAISE_HELD || remedy->kind == REMEDY_RELEASE)
            maker.held_by = MAX(maker.held_by, ad_get_int(remedy->job, "EnteredCurrentStatus", 0));
    }
    Groups groups = group_alike(&maker, remedies);
    if (groups.count > FEW_EDITS) {
        maker.keeps_first = false;
        groups = group_alike(&maker, remedies);
    }

    Edits edits = {.held_by = maker.held_by};
    VEC_EACH(each, &groups) {
        Group *group = *each;
        while (group->remedies.count && edits.edits.count < MOST_EDITS) {
            Edit edit = {.command = tool_command(arena, schedd, "condor_qedit")};
            const char *condition = condition_of(&maker, group->remedies.items);
            TOOL_ADD(arena, &edit.command, "-constraint",
                     take_ids(arena, &group->remedies, &edit.remedies, condition));
            VEC_EACH(one, &group->assignments)
                TOOL_ADD(arena, &edit.command, arena_printf(arena, "%s=%s", one->name, one->value));
            VEC_PUSH_IN(arena, &edits.edits, edit);
        }
        edits.postponed += group->remedies.count;
    }
    return edits;
}

Edit edits_release(Arena *arena, const Schedd *schedd, Remedies *held, int64_t held_by)
{
    Edit release = {.command = tool_command(arena, schedd, "condor_release")};
    TOOL_ADD(arena, &release.command, "-reason", "plimsoll gave it more memory", "-constraint",
             take_ids(arena, held, &release.remedies, still_held(arena, held_by)));
    return release;
}

/* A shadow that is forwarded a change applies the job's rules at once, and not a minute later. */
Edit edits_prompt(Arena *arena, const Schedd *schedd, Remedies *stopped, int64_t now)
{
    Edit prompt = {.command = tool_command(arena, schedd, "condor_qedit")};
    TOOL_ADD(arena, &prompt.command, "-forward", "-constraint",
             take_ids(arena, stopped, &prompt.remedies, ATTR_STOPPED_NOW),
             arena_printf(arena, "PlimsollStopSeen=%" PRId64, now));
    return prompt;
}
