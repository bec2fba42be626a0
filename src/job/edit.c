#include "job/edit.h"

#include "classad/lines.h"
#include "classad/ownership.h"
#include "job/ladder.h"
#include "job/memory.h"

static bool check_edits(Ad *edits, Str lines, Error *err)
{
    if (ad_add_lines(edits, arena_str(edits->arena, lines), SYNTAX_STORED) > 0)
        return fail(err, "An edit is not of the form Name = expression.");
    VEC_EACH(attr, &edits->attrs) {
        AttrSetter setter = attr_setter(attr->name->text);
        if (setter != SET_BY_USER && setter != SET_BY_MANAGER)
            return fail(err, "Update of immutable attribute \"%s\" is not allowed.",
                        attr->name->text.ptr);
    }
    return true;
}

Ad *job_edits_read(Arena *arena, Str lines, Error *err)
{
    Ad *edits = ad_new(arena, NULL);
    return check_edits(edits, lines, err) ? edits : NULL;
}

bool edit_asks_for_auto(Str name, const Expr *value)
{
    if (!str_is(name, "RequestMemory"))
        return false;
    if (value->kind == EXPR_ATTR)
        return value->scope == SCOPE_ANY && str_is(value->name->text, "auto");
    return value->kind == EXPR_LITERAL && value->value.type == VALUE_STRING &&
           str_is(value->value.string, "auto");
}

/* A job that has a run keeps the request that it runs under. */
static int64_t auto_request_mib(const Site *site, const Job *job)
{
    if (job->state.run != RUN_OVER)
        return job_request_mib(job->ad, site_now(site));
    return job_is_held_for_memory(job) ? job_suggested_request_mib(site, job)
                                       : job_auto_request_mib(site, job->ad);
}

void job_edit(const Site *site, Job *job, const Ad *edits)
{
    const Expr *request = ad_lookup(edits, NAME("RequestMemory"));
    bool is_auto = request && edit_asks_for_auto(STR("RequestMemory"), request);
    int64_t auto_mib = is_auto ? auto_request_mib(site, job) : 0;
    ad_update(job->ad, edits);
    if (is_auto)
        ad_set_int(job->ad, "RequestMemory", auto_mib);
    if (request)
        job->state.least_mib = 0;

    /* Whoever names a request means it. */
    if (is_auto || (request && ad_has(job->ad, "PlimsollAutoMemory")))
        ad_set_bool(job->ad, "PlimsollAutoMemory", is_auto);
}

bool cluster_edit(Ad *cluster, const Ad *edits)
{
    bool is_edited = false;
    VEC_EACH(attr, &edits->attrs) {
        if (!str_starts_with_nocase(attr->name->text, STR("JobMaterialize")))
            continue;
        ad_put_attr(cluster, attr);
        is_edited = true;
    }
    return is_edited;
}
