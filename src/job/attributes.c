#include "job/attributes.h"

#include "job/run.h"

void attribute_increment(Ad *ad, const char *name)
{
    int64_t count = ad_get_int(ad, name, 0);
    ad_set_int(ad, name, count < INT64_MAX ? count + 1 : count);
}

void attribute_add(Ad *ad, const char *name, double amount)
{
    ad_set_real(ad, name, ad_get_real(ad, name, 0) + amount);
}

int64_t attribute_count(Ad *ad, const char *name, Str key)
{
    const Expr *old = ad_get_expr(ad, name);
    bool is_record = old && old->kind == EXPR_RECORD;
    Ad *counts = is_record ? ad_copy(ad->arena, old->record) : ad_new(ad->arena, NULL);
    const char *key_text = arena_cstr(ad->arena, key);
    attribute_increment(counts, key_text);
    ad_set_expr(ad, name, expr_from_value(ad->arena, (Value){.type = VALUE_AD, .ad = counts}));
    return ad_get_int(counts, key_text, 0);
}

void attribute_clear(Ad *ad, const char *name)
{
    ad_remove(ad, name);
    if (ad_has(ad, name))
        ad_put(ad, name_intern(str_from(name)), UNDEFINED_VALUE);
}

void attribute_rename(Ad *ad, const char *from, const char *to)
{
    const Expr *expr = ad_get_expr(ad, from);
    if (expr)
        ad_set_expr(ad, to, expr);
    attribute_clear(ad, from);
}

void attributes_enter_status(Ad *ad, JobStatus status, int64_t now)
{
    ad_set_int(ad, "LastJobStatus", ad_get_int(ad, "JobStatus", JOB_IDLE));
    ad_set_int(ad, "JobStatus", status);
    ad_set_int(ad, "EnteredCurrentStatus", now);
}

void attributes_forget_usage(Ad *ad)
{
    static const char *const measured[] = {"MemoryUsage", "ResidentSetSize", "MemoryTimeline",
                                           "CpusUsage", "PlimsollMemoryWait"};
    for (size_t i = 0; i < COUNT_OF(measured); i++)
        attribute_clear(ad, measured[i]);
    ad_set_int(ad, "ImageSize", ad_get_int(ad, "ExecutableSize", 0));
    ad_set_real(ad, "RemoteUserCpu", 0);
    ad_set_real(ad, "RemoteSysCpu", 0);
}

void run_begin(Ad *job, int64_t now)
{
    if (ad_has(job, "JobStartDate")) {
        attributes_forget_usage(job);
        attribute_rename(job, "JobCurrentStartDate", "JobLastStartDate");
    } else {
        ad_set_int(job, "JobStartDate", now);
    }
    attributes_enter_status(job, JOB_RUNNING, now);
    ad_set_int(job, "JobCurrentStartDate", now);
    ad_set_int(job, "JobCurrentStartExecutingDate", now);
    ad_set_int(job, "ShadowBday", now);
    ad_set_int(job, "CurrentHosts", 1);
    attribute_increment(job, "NumJobStarts");
    attribute_increment(job, "NumShadowStarts");
    attribute_increment(job, "JobRunCount");
}
