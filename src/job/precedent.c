#include "job/precedent.h"

void precedent_number_job(Ad *job, int32_t proc)
{
    AUTO_BUF Buf digits = {0};
    buf_add_int(&digits, proc);
    ad_put_text(job, NAME("ProcId"), arena_str(job->arena, buf_str(&digits)), SYNTAX_STORED);
}

Precedent precedent_of(const Ad *job)
{
    Precedent precedent = {0};
    VEC_EACH(attr, &job->attrs) {
        if (precedent.count == PRECEDENT_NAMES || !attr_is_unread(attr))
            return (Precedent){0};
        precedent.names[precedent.count++] = attr->name;
    }
    return precedent;
}

bool precedent_covers(const Precedent *precedent, const Ad *sibling)
{
    if (precedent->count == 0 || precedent->count != sibling->attrs.count)
        return false;
    for (size_t i = 0; i < precedent->count; i++) {
        if (precedent->names[i] != sibling->attrs.items[i].name)
            return false;
    }
    return true;
}
