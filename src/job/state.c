#include "job/state.h"

#include "classad/lines.h"

#include <stddef.h>

typedef enum { FIELD_NUMBER, FIELD_FLAG, FIELD_NAME, FIELD_TERMS } FieldType;

typedef struct {
    const char *attribute; /* absent while the field is zero */
    FieldType type;
    size_t offset;
} Field;

/* JobStatus is not here, since it changes together with LastJobStatus and a date. */
static const Field fields[] = {
    {"PlimsollEngine", FIELD_NAME, offsetof(JobState, engine)},
    {"DSlotId", FIELD_NUMBER, offsetof(JobState, slot_number)},
    {"PlimsollStartMs", FIELD_NUMBER, offsetof(JobState, started_ms)},
    {"PlimsollTerms", FIELD_TERMS, offsetof(JobState, terms)},
    {"PlimsollLoan", FIELD_NUMBER, offsetof(JobState, loan_mib)},
    {"MemoryProvisioned", FIELD_NUMBER, offsetof(JobState, limit_mib)},
    {"PlimsollFirstRequestMemory", FIELD_NUMBER, offsetof(JobState, first_request_mib)},
    {"PlimsollLeastMemory", FIELD_NUMBER, offsetof(JobState, least_mib)},
    {"PlimsollGrowths", FIELD_NUMBER, offsetof(JobState, growths)},
    {"PlimsollRetries", FIELD_NUMBER, offsetof(JobState, retries)},
    {"PlimsollHeldForMemory", FIELD_FLAG, offsetof(JobState, is_held_for_memory)},
    {"PlimsollRerunAfterWait", FIELD_FLAG, offsetof(JobState, is_rerun)},
    {"PlimsollReserved", FIELD_FLAG, offsetof(JobState, must_reserve)},
    {"PlimsollGoesFirst", FIELD_FLAG, offsetof(JobState, is_favoured)},
};

static bool field_differs(const Field *field, const JobState *a, const JobState *b)
{
    const char *one = (const char *)a + field->offset, *other = (const char *)b + field->offset;
    switch (field->type) {
    case FIELD_NUMBER:
        return *(const int64_t *)one != *(const int64_t *)other;
    case FIELD_FLAG:
        return *(const bool *)one != *(const bool *)other;
    case FIELD_NAME:
        return *(const Name *const *)one != *(const Name *const *)other;
    default:
        return *(const Terms *)one != *(const Terms *)other;
    }
}

bool job_state_equal(const JobState *a, const JobState *b)
{
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (field_differs(field, a, b))
            return false;
    }
    return a->status == b->status && a->run == b->run && a->attempt == b->attempt &&
           a->sequence == b->sequence && a->watched == b->watched && a->stalled == b->stalled;
}

static void write_field(Ad *ad, const Field *field, const JobState *state)
{
    static const JobState blank;
    const void *at = (const char *)state + field->offset;
    if (!field_differs(field, state, &blank))
        ad_remove(ad, field->attribute);
    else if (field->type == FIELD_NUMBER)
        ad_set_int(ad, field->attribute, *(const int64_t *)at);
    else if (field->type == FIELD_FLAG)
        ad_set_bool(ad, field->attribute, true);
    else if (field->type == FIELD_NAME)
        ad_set_str(ad, field->attribute, (*(const Name *const *)at)->text);
    else
        ad_set_string(ad, field->attribute, terms_name(*(const Terms *)at));
}

void job_state_project(const JobState *state, JobState *shown, Ad *ad)
{
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (field_differs(field, state, shown))
            write_field(ad, field, state);
    }
    *shown = *state;
}

static void read_field(const Ad *ad, const Field *field, void *at)
{
    if (field->type == FIELD_NUMBER)
        *(int64_t *)at = ad_get_int(ad, field->attribute, 0);
    else if (field->type == FIELD_FLAG)
        *(bool *)at = ad_get_bool(ad, field->attribute, false);
    else if (field->type == FIELD_NAME)
        *(const Name **)at = name_intern(str_from(ad_get_string(ad, field->attribute, "")));
    else
        *(Terms *)at = terms_of_name(ad_get_string(ad, field->attribute, ""));
}

void job_state_take_lines(JobState *state, Str lines)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL);
    ad_add_lines(ad, lines, SYNTAX_STORED);
    for (const Field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (ad_has(ad, field->attribute))
            read_field(ad, field, (char *)state + field->offset);
    }
}
