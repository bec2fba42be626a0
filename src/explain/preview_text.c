/* A preview as a page: hits by rule, then by clause, then by owner, the largest group first. */
#include "base/utf8.h"
#include "explain/preview.h"

enum { SHOWN_IN_FULL = 20, SHOWN_OWNERS = 12, SHOWN_CAUSES = 12, OWNER_INDENT = 4 };

typedef struct {
    const Hit *first;
    size_t count;
} Group;

typedef VEC(Group) Groups;
typedef int HitOrder(const Hit *a, const Hit *b);

static int compare_rules(const Hit *a, const Hit *b)
{
    int order = strcmp(a->rule, b->rule);
    order = order ? order : (int)a->action - (int)b->action;
    return order ? order : (int)a->was - (int)b->was;
}

/* Equal texts are shared, so most comparisons end at the pointers. */
static int compare_clauses(const Hit *a, const Hit *b)
{
    return a->clause == b->clause ? 0 : strcmp(a->clause, b->clause);
}

static int compare_owners(const Hit *a, const Hit *b)
{
    return a->owner == b->owner ? 0 : strcmp(a->owner, b->owner);
}

static int compare_hits(const void *left, const void *right)
{
    const Hit *a = left, *b = right;
    int order = compare_rules(a, b);
    order = order ? order : compare_clauses(a, b);
    order = order ? order : compare_owners(a, b);
    order = order ? order : (a->job.cluster > b->job.cluster) - (a->job.cluster < b->job.cluster);
    return order ? order : (a->job.proc > b->job.proc) - (a->job.proc < b->job.proc);
}

static int compare_groups(const void *left, const void *right)
{
    const Group *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static Groups split(Arena *arena, Group whole, HitOrder *order)
{
    Groups groups = {0};
    for (size_t i = 0; i < whole.count; i++) {
        if (i == 0 || order(&whole.first[i - 1], &whole.first[i]))
            VEC_PUSH_IN(arena, &groups, (Group){&whole.first[i], 0});
        VEC_LAST(&groups).count++;
    }
    VEC_SORT(&groups, compare_groups);
    return groups;
}

static void print_owner(Page *page, Group owner, size_t jobs_column, bool all)
{
    page_put(page, TONE_PLAIN, "%*s%s", OWNER_INDENT, "", owner.first->owner);
    page_tab(page, jobs_column);
    page_put(page, TONE_PLAIN, "%7s", count_text(owner.count).text);
    for (size_t i = 0; i < (all ? owner.count : 1); i++) {
        page_tab(page, jobs_column + 10);
        page_put(page, TONE_PLAIN, "%s", job_id_text(owner.first[i].job).text);
        if (*owner.first[i].values) {
            page_tab(page, jobs_column + 20);
            page_put(page, TONE_PLAIN, "%s", owner.first[i].values);
        }
        page_end_line(page);
    }
}

/* Returns whether it left anything out. */
static bool print_clause(Page *page, Arena *arena, Group clause, bool all)
{
    all |= clause.count <= SHOWN_IN_FULL;
    Groups owners = split(arena, clause, compare_owners);
    size_t shown = all ? owners.count : MIN(owners.count, SHOWN_OWNERS), width = strlen("OWNER");
    for (size_t i = 0; i < shown; i++)
        width = MAX(width, utf8_length(str_from(owners.items[i].first->owner)));

    if (*clause.first->clause)
        page_line(page, TONE_PLAIN, "  where %s", clause.first->clause);
    page_line(page, TONE_FAINT, "%*s%-*s  %7s   %s", OWNER_INDENT, "", (int)width, "OWNER", "JOBS",
              all ? "JOB" : "FOR EXAMPLE");
    for (size_t i = 0; i < shown; i++) {
        print_owner(page, owners.items[i], OWNER_INDENT + width + 2, all);
        clause.count -= owners.items[i].count;
    }
    if (clause.count)
        page_line(page, TONE_PLAIN, "%*sand %s of %s", OWNER_INDENT, "",
                  counted(clause.count, "job").text,
                  counted(owners.count - shown, "other owner").text);
    return !all;
}

static void print_sequels(Page *page, Group rule)
{
    Group sequels[ACTION_REFUSE + 1] = {0};
    size_t retiring = 0;
    for (const Hit *hit = rule.first; hit < rule.first + rule.count; hit++) {
        sequels[hit->then] = (Group){hit, sequels[hit->then].count + 1};
        retiring += hit->retires;
    }
    if (retiring)
        page_line(page, TONE_WARNING, "  %s would first run out MaxJobRetirementTime.",
                  counted(retiring, "job").text);
    for (const Action *action = previewed_actions; *action; action++)
        if (sequels[*action].first)
            page_line(page, TONE_WARNING, "  %s would then %s %s of them at once.",
                      sequels[*action].first->then_rule, action_name(*action),
                      count_text(sequels[*action].count).text);
}

static void print_heading(Page *page, Arena *arena, Group rule, const char *verb)
{
    const Hit *hit = rule.first;
    page_end_line(page);
    page_put(page, TONE_STRONG, "%s %s %s %s", hit->rule, verb, action_name(hit->action),
             counted(rule.count, "job").text);
    if (hit->was)
        page_put(page, TONE_PLAIN, " that the old policy would %s", action_name(hit->was));
    if (hit->warns_only)
        page_put(page, TONE_WARNING, ", but only warns");
    page_end_with_origin(page, hit->origin);
    if (hit->reason)
        page_line(page, TONE_PLAIN, "  with a reason such as \"%s\"%s", hit->reason,
                  hit->action == ACTION_HOLD
                      ? arena_printf(arena, ", code %d, subcode %d", hit->code, hit->subcode)
                      : "");
}

static bool print_hits(Page *page, Arena *arena, Hits *hits, const char *verb, bool all)
{
    bool abridged = false;
    VEC_SORT(hits, compare_hits);
    Groups rules = split(arena, (Group){hits->items, hits->count}, compare_rules);
    VEC_EACH(rule, &rules) {
        print_heading(page, arena, *rule, verb);
        Groups clauses = split(arena, *rule, compare_clauses);
        VEC_EACH(clause, &clauses)
            abridged |= print_clause(page, arena, *clause, all);
        print_sequels(page, *rule);
    }
    return abridged;
}

static void print_failures(Page *page, const Preview *preview, bool all)
{
    size_t shown = all ? preview->failures.count : MIN(preview->failures.count, SHOWN_CAUSES);
    for (size_t i = 0; i < shown; i++) {
        const Failure *failure = preview->failures.items[i];
        const Notice *notice = &failure->notice;
        const char *hint = site_policy_hint(&preview->policy, notice->missing, preview->arena);
        page_end_line(page);
        page_put(page, TONE_ALERT, "%s could not be evaluated on %s", notice->rule,
                 counted(failure->count, "job").text);
        page_end_with_origin(page, notice->origin);
        page_line(page, TONE_PLAIN, "  because %s", notice->cause);
        if (hint)
            page_line(page, TONE_WARNING, "  %s", hint);
        for (size_t j = 0; j < MIN(failure->count, FAILURE_EXAMPLES); j++)
            page_put(page, TONE_FAINT, "%s%s", j ? ", " : "  on ",
                     job_id_text(failure->examples[j]).text);
        page_line(page, TONE_FAINT, "%s", failure->count > FAILURE_EXAMPLES ? " and more" : "");
    }
    if (shown < preview->failures.count)
        page_line(page, TONE_PLAIN, "  (and %s; --all lists them)",
                  counted(preview->failures.count - shown, "other cause").text);
}

/* Unless the page has more to say of it, or of `alias`. Returns whether the rule is set. */
static bool print_if_idle(Page *page, const Preview *preview, const Rule *rule, const char *alias)
{
    if (!rule->when && !rule->vanilla)
        return false;

    VEC_EACH(hit, &preview->hits)
        if (hit->rule == rule->name || hit->then_rule == rule->name || hit->rule == alias ||
            (rule->vanilla && hit->rule == rule->vanilla->name))
            return true;
    VEC_EACH(failure, &preview->failures)
        if ((*failure)->notice.rule == rule->name)
            return true;
    page_end_line(page);
    page_put(page, TONE_STRONG, "%s would act on no job", rule->name);
    page_end_with_origin(page, rule->origin);
    return true;
}

static void print_idle_rules(Page *page, const Preview *preview)
{
    const Rules *rules = preview->policy.rules;
    bool any = rules->limit_policy != LIMIT_NONE || preview->policy.transforms.list.count;
    for (PeriodicKind kind = 0; kind < PERIODIC_KIND_COUNT; kind++)
        VEC_EACH(rule, &rules->system[kind])
            any |= print_if_idle(page, preview, rule, NULL);
    any |= print_if_idle(page, preview, &rules->startd[STARTD_PREEMPT],
                         rules->startd[STARTD_WANT_HOLD].name);
    any |= print_if_idle(page, preview, &rules->startd[STARTD_SUSPEND], NULL);
    if (!any) {
        page_end_line(page);
        page_line(page, TONE_WARNING,
                  "The policy sets no rule that acts on a job: no SYSTEM_PERIODIC_*, PREEMPT, "
                  "SUSPEND or CGROUP_MEMORY_LIMIT_POLICY.");
    }
}

static void print_census(Page *page, const Preview *preview)
{
    const char *separator = ": ";
    page_put(page, TONE_STRONG, "%s", counted(preview->jobs, "job").text);
    for (JobStatus status = JOB_IDLE; status <= JOB_SUSPENDED; status++) {
        if (preview->by_status[status]) {
            page_put(page, TONE_PLAIN, "%s%s %s", separator,
                     count_text(preview->by_status[status]).text, job_status_word(status));
            separator = ", ";
        }
    }
    page_end_line(page);
    if (preview->by_status[JOB_COMPLETED] + preview->by_status[JOB_REMOVED])
        page_line(page, TONE_FAINT, "A finished job is judged as at the last moment of its run.");
}

static void print_changes(Page *page, const Preview *preview)
{
    VEC_EACH(sentence, &preview->policy.transforms.ignored)
        page_line(page, TONE_ALERT, "%s", sentence->ptr);
    if (preview->policy.transforms.list.count == 0)
        return;
    page_end_line(page);
    page_line(page, TONE_STRONG, "At submit, the transforms would change%s",
              preview->changes.count ? ":" : " no job");
    VEC_EACH(change, &preview->changes)
        page_line(page, TONE_PLAIN, "  %s in %s, such as %s: from %s to %s",
                  change->attribute->text.ptr, counted(change->count, "job").text,
                  job_id_text(change->example).text, change->before, change->after);
}

static void print_unmeasured(Page *page, const Preview *preview)
{
    if (preview->unmeasured)
        page_line(
            page, TONE_WARNING, "%s had no usage reading, so a rule on usage may yet act on %s.",
            counted(preview->unmeasured, "job").text, preview->unmeasured == 1 ? "it" : "them");
}

static double percent_caught(const Preview *preview)
{
    return preview->jobs ? 100.0 * (double)preview->caught / (double)preview->jobs : 0;
}

void preview_print(Page *page, Preview *preview, bool all)
{
    print_census(page, preview);
    print_changes(page, preview);
    bool abridged = print_hits(page, preview->arena, &preview->hits, "would", all);
    abridged |= print_hits(page, preview->arena, &preview->spared, "would no longer", all);
    if (!preview->old.rules)
        print_idle_rules(page, preview);
    print_failures(page, preview, all);

    page_end_line(page);
    if (preview->old.rules)
        page_put(page, TONE_STRONG, "Against the old policy: %s newly caught, %s spared.",
                 counted(preview->caught, "job").text, count_text(preview->spared.count).text);
    else
        page_put(page, TONE_STRONG, "The policy would act on %s of %s (%.3g%%).",
                 count_text(preview->caught).text, counted(preview->jobs, "job").text,
                 percent_caught(preview));
    page_line(page, TONE_PLAIN, "%s", abridged ? " --all lists every one." : "");
    print_unmeasured(page, preview);
}

static void put_count(Page *page, size_t count)
{
    page_put(page, TONE_PLAIN, "%10s", count_text(count).text);
}

static void print_sweep_row(Page *page, const Preview *row, const HitCounts *counts,
                            const HitCounts *totals)
{
    put_count(page, row->caught);
    page_put(page, TONE_PLAIN, "%9.1f%%", percent_caught(row));
    put_count(page, counts->owners);
    for (const Action *action = previewed_actions; *action; action++)
        if (totals->by_action[*action])
            put_count(page, counts->by_action[*action]);
    if (row->old.rules)
        put_count(page, row->spared.count);
    page_line(page, row->unevaluable ? TONE_ALERT : TONE_PLAIN, "%13s",
              count_text(row->unevaluable).text);
}

void sweep_print(Page *page, const Preview *preview, const Sweep *sweep)
{
    HitCounts *counts = ARENA_ARRAY(preview->arena, HitCounts, sweep->values.count), totals = {0};
    const Preview *worst = sweep->previews;
    size_t width = strlen(sweep->macro);
    for (size_t i = 0; i < sweep->values.count; i++) {
        const Preview *row = &sweep->previews[i];
        counts[i] = hits_count(row->hits.items, row->hits.count);
        for (const Action *action = previewed_actions; *action; action++)
            totals.by_action[*action] += counts[i].by_action[*action];
        width = MAX(width, sweep->values.items[i].len);
        worst = row->unevaluable > worst->unevaluable ? row : worst;
    }

    print_census(page, preview);
    page_end_line(page);
    page_put(page, TONE_STRONG, "%-*s%10s%10s%10s", (int)width, sweep->macro, "caught", "share",
             "owners");
    for (const Action *action = previewed_actions; *action; action++)
        if (totals.by_action[*action])
            page_put(page, TONE_STRONG, "%10s", action_name(*action));
    page_line(page, TONE_STRONG, "%s%13s", preview->old.rules ? "    spared" : "", "unevaluable");
    for (size_t i = 0; i < sweep->values.count; i++) {
        page_put(page, TONE_PLAIN, "%-*s", (int)width, sweep->values.items[i].ptr);
        print_sweep_row(page, &sweep->previews[i], &counts[i], &totals);
    }
    print_failures(page, worst, false);
    print_unmeasured(page, preview);
}
