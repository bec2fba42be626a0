#include "job/edit.h"

#include "classad/lines.h"

static const char *const immutable[] = {
    "ClusterId", "ProcId",      "Owner",   "User",        "MyType",         "TargetType",
    "JobStatus", "JobUniverse", "DSlotId", "GlobalJobId", "PlimsollEngine", "PlimsollLoan",
};

static bool is_immutable(Str name)
{
    for (size_t i = 0; i < COUNT_OF(immutable); i++) {
        if (str_is(name, immutable[i]))
            return true;
    }
    return str_ends_with_nocase(name, STR("Provisioned"));
}

static bool check_edits(Ad *edits, Str lines, Error *err)
{
    if (ad_add_lines(edits, arena_str(edits->arena, lines), SYNTAX_STORED) > 0)
        return fail(err, "An edit is not of the form Name = expression.");
    VEC_EACH(attr, &edits->attrs) {
        if (is_immutable(attr->name->text))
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

void job_edits_apply(Ad *ad, const Ad *edits)
{
    /* Whoever names a request means it. */
    if (ad_has(edits, "RequestMemory") && ad_has(ad, "PlimsollAutoMemory"))
        ad_set_bool(ad, "PlimsollAutoMemory", false);
    ad_update(ad, edits);
}
