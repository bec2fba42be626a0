/* A preview may hold a million hits, so its lists are written an item at a time. */
#include "adio/json_build.h"
#include "explain/preview.h"

/* An empty text is left out. */
static void set_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new_nocheck(object, key, json_of_text(text));
}

static void set_action(json_t *object, const char *key, Action action)
{
    set_text(object, key, action ? action_name(action) : NULL);
}

static void set_count(json_t *object, const char *key, size_t count)
{
    json_object_set_new_nocheck(object, key, json_integer((json_int_t)count));
}

static json_t *hit_json(const void *hits, size_t index)
{
    const Hit *hit = &((const Hits *)hits)->items[index];
    json_t *item = json_object();
    set_text(item, "job", job_id_text(hit->job).text);
    set_action(item, "action", hit->action);
    set_text(item, "rule", hit->rule);
    set_text(item, "owner", hit->owner);
    set_text(item, "clause", hit->clause);
    set_text(item, "values", hit->values);
    set_text(item, "reason", hit->reason);
    if (hit->code) {
        json_object_set_new(item, "code", json_integer(hit->code));
        json_object_set_new(item, "subcode", json_integer(hit->subcode));
    }
    set_action(item, "then", hit->then);
    set_text(item, "then_rule", hit->then_rule);
    set_action(item, "was", hit->was);
    if (hit->retires)
        json_object_set_new(item, "after_retirement", json_true());
    if (hit->warns_only)
        json_object_set_new(item, "warn_only", json_true());
    return item;
}

static json_t *failure_json(const void *context, size_t index)
{
    const Preview *preview = context;
    const Failure *failure = preview->failures.items[index];
    json_t *item = json_object(), *examples = json_array();
    set_text(item, "rule", failure->notice.rule);
    set_count(item, "count", failure->count);
    set_text(item, "cause", failure->notice.cause);
    set_text(item, "hint",
             site_policy_hint(&preview->policy, failure->notice.missing, preview->arena));
    for (size_t i = 0; i < MIN(failure->count, FAILURE_EXAMPLES); i++)
        json_array_append_new(examples, json_string(job_id_text(failure->examples[i]).text));
    json_object_set_new(item, "examples", examples);
    return item;
}

static json_t *change_json(const void *preview, size_t index)
{
    const Change *change = &((const Preview *)preview)->changes.items[index];
    json_t *item = json_object();
    set_text(item, "attribute", change->attribute->text.ptr);
    set_count(item, "count", change->count);
    set_text(item, "example", job_id_text(change->example).text);
    set_text(item, "before", change->before);
    set_text(item, "after", change->after);
    return item;
}

static json_t *sweep_json(const void *context, size_t index)
{
    const Sweep *sweep = context;
    const Preview *preview = &sweep->previews[index];
    HitCounts counts = hits_count(preview->hits.items, preview->hits.count);
    json_t *item = json_object();
    set_text(item, "value", sweep->values.items[index].ptr);
    set_count(item, "caught", preview->caught);
    set_count(item, "owners", counts.owners);
    for (const Action *action = previewed_actions; *action; action++)
        set_count(item, action_name(*action), counts.by_action[*action]);
    if (preview->old.rules)
        set_count(item, "spared", preview->spared.count);
    set_count(item, "unevaluable", preview->unevaluable);
    return item;
}

static void add_list(Buf *out, const char *key, json_t *(*item)(const void *, size_t),
                     const void *context, size_t count)
{
    buf_printf(out, ",\n  \"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        buf_add_cstr(out, i ? ",\n    " : "\n    ");
        json_append(out, item(context, i));
    }
    buf_add_cstr(out, count ? "\n  ]" : "]");
}

void preview_json(Buf *out, const Preview *preview, const Sweep *sweep)
{
    buf_printf(out, "{\n  \"jobs\": %zu,\n  \"without_reading\": %zu", preview->jobs,
               preview->unmeasured);
    add_list(out, "actions", hit_json, &preview->hits, preview->hits.count);
    if (preview->old.rules)
        add_list(out, "spared", hit_json, &preview->spared, preview->spared.count);
    add_list(out, "unevaluable", failure_json, preview, preview->failures.count);
    if (preview->policy.transforms.list.count)
        add_list(out, "transformed", change_json, preview, preview->changes.count);
    if (sweep->values.count)
        add_list(out, "sweep", sweep_json, sweep, sweep->values.count);
    buf_add_cstr(out, "\n}\n");
}
