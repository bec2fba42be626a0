/* What the site's transforms did to the job when it was submitted. */
#include "classad/print.h"
#include "explain/answer.h"

const Ad *question_add_transforms(Question *question, Arena *arena)
{
    Transformed result;
    Error ignored;
    if (question->is_ours || ad_has(question->job, ATTR_TRANSFORMS) ||
        !transforms_apply(&question->policy.transforms, question->job,
                          ad_get_int(question->job, "QDate", 0), arena, &result, &ignored))
        return NULL;
    Ad *additions = ad_new(arena, question->job);
    VEC_EACH(attr, &result.job->attrs)
        if (!ad_lookup(question->job, attr->name))
            ad_put_attr(additions, attr);
    question->job = additions;
    return additions;
}

void answer_transforms(Answer *answer, const Ad *additions)
{
    const Ad *job = answer->question->job;
    const Expr *earlier = ad_get_expr(job, ATTR_UNTRANSFORMED);
    Arena *arena = answer->arena;
    if (earlier && earlier->kind == EXPR_RECORD) {
        answer_title(answer, arena_printf(arena, "Changed at submit, by the transforms %s",
                                          ad_get_string(job, ATTR_TRANSFORMS, "")));
        page_end_line(answer->page);
        VEC_EACH(attr, &earlier->record->attrs) {
            const Expr *now = ad_lookup(job, attr->name);
            page_line(answer->page, TONE_PLAIN, "  %s was %s, and is now %s", attr->name->text.ptr,
                      expr_text(arena, attr_expr(earlier->record, attr)),
                      now ? expr_text(arena, now) : "undefined");
        }
    }
    if (!additions || additions->attrs.count == 0)
        return;
    answer_title(answer, "Not in its ad, but the config's transforms would add");
    page_end_line(answer->page);
    VEC_EACH(attr, &additions->attrs)
        page_line(answer->page, TONE_PLAIN, "  %s = %s", attr->name->text.ptr,
                  expr_text(arena, attr_expr(additions, attr)));
}
