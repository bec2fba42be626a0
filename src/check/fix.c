#include "check/fix.h"

#include "base/escape.h"
#include "base/map.h"
#include "sys/file.h"

#include <sys/stat.h>
#include <unistd.h>

static int compare_edits(const void *left, const void *right)
{
    const Edit *a = left, *b = right;
    if (a->place.offset != b->place.offset)
        return a->place.offset < b->place.offset ? -1 : 1;
    return (a->length < b->length) - (a->length > b->length);
}

bool edits_apply(Buf *out, const Findings *findings, const MacroSource *source, Str part,
                 bool certain_only)
{
    size_t done = (size_t)(part.ptr - source->text.ptr), end = done + part.len;
    AUTO_VEC VEC(Edit) edits = {0};
    VEC_EACH(finding, findings) {
        const Edit *edit = &finding->edit;
        if (edit->place.source == source && edit->place.offset >= done &&
            edit->place.offset + edit->length <= end && (edit->certain || !certain_only))
            VEC_PUSH(&edits, *edit);
    }
    VEC_SORT(&edits, compare_edits);

    /* Of two that overlap, the second waits for the next check. */
    VEC_EACH(edit, &edits) {
        if (edit->place.offset < done)
            continue;
        buf_add(out, str_slice(source->text, done, edit->place.offset));
        buf_add_cstr(out, edit->text);
        done = edit->place.offset + edit->length;
    }
    buf_add(out, str_slice(source->text, done, end));
    return edits.count > 0;
}

static size_t add_diff_lines(Buf *diff, const char *mark, Str text)
{
    size_t count = 0;
    for (Str line; str_next_line(&text, &line); count++) {
        buf_add_cstr(diff, mark);
        escape_printable(diff, line);
        buf_add_char(diff, '\n');
    }
    return count;
}

static void add_diff(Buf *diff, const Findings *findings, const MacroSource *source)
{
    size_t gained = 0, number = 1;
    add_diff_lines(diff, "--- ", str_from(source->name));
    add_diff_lines(diff, "+++ ", str_from(source->name));
    for (Str rest = source->text, line; str_next_line(&rest, &line); number++) {
        AUTO_BUF Buf fixed = {0};
        AUTO_BUF Buf added = {0};
        if (!edits_apply(&fixed, findings, source, line, true))
            continue;
        size_t count = add_diff_lines(&added, "+", buf_str(&fixed));
        buf_printf(diff, "@@ -%zu +%zu,%zu @@\n", number, number + gained, count);
        add_diff_lines(diff, "-", line);
        buf_add(diff, buf_str(&added));
        gained += count - 1;
    }
}

/* A link stays a link, and the file keeps its permissions. */
static bool rewrite(const char *path, Str text, Error *err)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) < 0 || access(real, W_OK) < 0)
        return fail_errno(err, "cannot change %s", path);
    if (!file_replace(real, text, status.st_mode & ACCESSPERMS, FILE_DURABLE, err))
        return false;
    bool owner_kept = geteuid() != 0 || chown(real, status.st_uid, status.st_gid) == 0;
    return (owner_kept && chmod(real, status.st_mode & ALLPERMS) == 0) ||
           fail_errno(err, "cannot restore the permissions of %s", path);
}

typedef struct {
    Arena *arena;
    const CheckRequest *request;
    Map tried; /* the names of settings */
} Planner;

static bool can_be_made(const Finding *finding, const Map *drafts)
{
    const MacroSource *source = finding->edit.place.source;
    return finding->edit.certain && finding->rule && strcmp(source->name, "-") != 0 &&
           (source->kind == SOURCE_FILE || map_get(drafts, str_from(source->name)));
}

/* Makes one round of the rule's edits. False if it has none. */
static bool edit_drafts(Arena *arena, FixPlan *plan, const char *rule, Buf *diff)
{
    Findings own = {0};
    Map done = {.arena = arena};
    VEC_EACH(finding, &plan->result.findings)
        if (can_be_made(finding, &plan->drafts) && strcmp(finding->rule, rule) == 0)
            VEC_PUSH_IN(arena, &own, *finding);
    VEC_EACH(finding, &own) {
        const MacroSource *source = finding->edit.place.source;
        if (map_get(&done, str_from(source->name)))
            continue;
        map_put(&done, str_from(source->name), &done);
        AUTO_BUF Buf fixed = {0};
        edits_apply(&fixed, &own, source, source->text, true);
        Str text = arena_str(arena, buf_str(&fixed));
        map_put(&plan->drafts, str_from(source->name), arena_copy(arena, &text, sizeof text));
        add_diff(diff, &own, source);
    }
    return own.count > 0;
}

static bool is_safe(const SettingStates *before, const SettingStates *after)
{
    bool changes = false;
    if (before->count != after->count)
        return false;
    for (size_t i = 0; i < after->count; i++) {
        const SettingState *old = &before->items[i], *new = &after->items[i];
        if (str_equal(old->text, new->text))
            continue;
        if (old->works || (new->works &&new->faulty))
            return false;
        changes = true;
    }
    return changes;
}

/* A fix may uncover the next: a line that now parses can be analysed. */
static void try_rule(Planner *planner, FixPlan *plan, const char *rule)
{
    enum { MAX_ROUNDS = 8 };
    Arena *arena = planner->arena;
    FixPlan trial = {.drafts = {.arena = arena}, .result = plan->result};
    MAP_EACH(entry, &plan->drafts)
        map_put(&trial.drafts, entry->key, entry->value);
    CheckRequest request = *planner->request;
    request.drafts = &trial.drafts;
    AUTO_BUF Buf diff = {0};
    Error ignored;
    buf_add(&diff, plan->diff);
    for (int round = 0; round < MAX_ROUNDS && edit_drafts(arena, &trial, rule, &diff); round++)
        if (!check_files(arena, &request, &trial.result, &ignored))
            return;
    if (!is_safe(&plan->result.states, &trial.result.states))
        return;
    trial.diff = arena_str(arena, buf_str(&diff));
    *plan = trial;
}

FixPlan fix_plan(Arena *arena, const CheckRequest *request, const CheckResult *result)
{
    const size_t most_bytes = arena_bytes(arena) + ((size_t)512 << 20);
    Planner planner = {arena, request, .tried = {.arena = arena}};
    FixPlan plan = {.drafts = {.arena = arena}, .diff = STR(""), .result = *result};
    VEC_EACH(finding, &result->findings) {
        if (!can_be_made(finding, &plan.drafts) ||
            map_get(&planner.tried, str_from(finding->rule)) || arena_bytes(arena) > most_bytes)
            continue;
        map_put(&planner.tried, str_from(finding->rule), &planner);
        try_rule(&planner, &plan, finding->rule);
    }
    return plan;
}

bool fix_write(const FixPlan *plan, Error *err)
{
    MAP_EACH(entry, &plan->drafts)
        if (!rewrite(entry->key.ptr, *(const Str *)entry->value, err))
            return false;
    return true;
}
