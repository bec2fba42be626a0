/* What a job keeps of having been transformed, so that another policy can be tried on it. */
#include "transform/transform.h"

void transformed_record(Transformed *result)
{
    Ad *job = result->job, *earlier = ad_new(job->arena, NULL);
    if (job->attrs.count == 0)
        return;
    VEC_EACH(attr, &job->attrs)
        ad_put_expr(earlier, attr->name,
                    ad_lookup(job->parent, attr->name)
                        ?: expr_from_value(job->arena, UNDEFINED_VALUE));
    AUTO_BUF Buf names = {0};
    VEC_EACH(name, &result->applied)
        buf_printf(&names, "%s" STR_FMT, names.len ? "," : "", STR_ARG(*name));
    ad_set_str(job, ATTR_TRANSFORMS, buf_str(&names));
    ad_set_expr(job, ATTR_UNTRANSFORMED,
                expr_from_value(job->arena, (Value){.type = VALUE_AD, .ad = earlier}));
}

const Ad *job_untransformed(const Ad *job, Arena *arena)
{
    const Expr *earlier = ad_get_expr(job, ATTR_UNTRANSFORMED);
    if (!earlier || earlier->kind != EXPR_RECORD)
        return job;
    Ad *before = ad_flatten(arena, job);
    VEC_EACH(attr, &earlier->record->attrs) {
        const Expr *expr = attr_expr(earlier->record, attr);
        if (name_equal(attr->name, NAME("JobStatus")))
            continue;
        if (expr->kind == EXPR_LITERAL && expr->value.type == VALUE_UNDEFINED)
            ad_remove(before, attr->name->text.ptr);
        else
            ad_put_expr(before, attr->name, expr);
    }
    return before;
}
