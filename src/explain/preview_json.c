#include "base/escape.h"
#include "explain/preview.h"

/* Adds one more member to an object that has some. An empty text is left out. */
static void add_text(Buf *out, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    buf_add_cstr(out, ", \"");
    buf_add_cstr(out, key);
    buf_add_cstr(out, "\": ");
    escape_json(out, str_from(text));
}

static void add_action(Buf *out, const char *key, Action action)
{
    add_text(out, key, action ? action_name(action) : NULL);
}

static void open_item(Buf *out, bool is_first, const char *key, const char *text)
{
    buf_add_cstr(out, is_first ? "\n    {\"" : ",\n    {\"");
    buf_add_cstr(out, key);
    buf_add_cstr(out, "\": ");
    escape_json(out, str_from(text));
}

static void close_list(Buf *out, size_t count)
{
    buf_add_cstr(out, count ? "\n  ]" : "]");
}

static void add_hits(Buf *out, const char *key, const Hits *hits)
{
    buf_printf(out, ",\n  \"%s\": [", key);
    VEC_EACH(hit, hits) {
        open_item(out, hit == hits->items, "job", job_id_text(hit->job).text);
        add_action(out, "action", hit->action);
        add_text(out, "rule", hit->rule);
        add_text(out, "owner", hit->owner);
        add_text(out, "clause", hit->clause);
        add_text(out, "values", hit->values);
        add_text(out, "reason", hit->reason);
        if (hit->code)
            buf_printf(out, ", \"code\": %d, \"subcode\": %d", hit->code, hit->subcode);
        add_action(out, "then", hit->then);
        add_text(out, "then_rule", hit->then_rule);
        add_action(out, "was", hit->was);
        buf_add_cstr(out, hit->retires ? ", \"after_retirement\": true" : "");
        buf_add_cstr(out, hit->warns_only ? ", \"warn_only\": true}" : "}");
    }
    close_list(out, hits->count);
}

static void add_failures(Buf *out, const Preview *preview)
{
    buf_add_cstr(out, ",\n  \"unevaluable\": [");
    VEC_EACH(each, &preview->failures) {
        const Failure *failure = *each;
        open_item(out, each == preview->failures.items, "rule", failure->notice.rule);
        buf_printf(out, ", \"count\": %zu", failure->count);
        add_text(out, "cause", failure->notice.cause);
        add_text(out, "hint",
                 site_policy_hint(&preview->policy, failure->notice.missing, preview->arena));
        for (size_t i = 0; i < MIN(failure->count, FAILURE_EXAMPLES); i++)
            buf_printf(out, "%s\"%s\"", i ? ", " : ", \"examples\": [",
                       job_id_text(failure->examples[i]).text);
        buf_add_cstr(out, "]}");
    }
    close_list(out, preview->failures.count);
}

static void add_sweep(Buf *out, const Sweep *sweep)
{
    buf_add_cstr(out, ",\n  \"sweep\": [");
    for (size_t i = 0; i < sweep->values.count; i++) {
        const Preview *preview = &sweep->previews[i];
        HitCounts counts = hits_count(preview->hits.items, preview->hits.count);
        open_item(out, i == 0, "value", sweep->values.items[i].ptr);
        buf_printf(out, ", \"caught\": %zu, \"owners\": %zu", preview->caught, counts.owners);
        for (const Action *action = previewed_actions; *action; action++)
            buf_printf(out, ", \"%s\": %zu", action_name(*action), counts.by_action[*action]);
        if (preview->old.rules)
            buf_printf(out, ", \"spared\": %zu", preview->spared.count);
        buf_printf(out, ", \"unevaluable\": %zu}", preview->unevaluable);
    }
    close_list(out, sweep->values.count);
}

void preview_json(Buf *out, const Preview *preview, const Sweep *sweep)
{
    buf_printf(out, "{\n  \"jobs\": %zu", preview->jobs);
    add_hits(out, "actions", &preview->hits);
    if (preview->old.rules)
        add_hits(out, "spared", &preview->spared);
    add_failures(out, preview);
    if (sweep->values.count)
        add_sweep(out, sweep);
    buf_add_cstr(out, "\n}\n");
}
