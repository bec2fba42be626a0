#include "classad/functions/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { KEPT_PATTERNS = 64, MATCH_HEAP_KIB = 64 << 10, COMPILE_STEPS_PER_BYTE = 4 };

struct Pattern {
    Buf text;
    uint32_t flags;
    pcre2_code *code;
    pcre2_match_data *match;
    size_t group_count;
};

static uint32_t flags_for(Str options)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < options.len; i++) {
        switch (ascii_lower(options.ptr[i])) {
        case 'i':
            flags |= PCRE2_CASELESS;
            break;
        case 'm':
            flags |= PCRE2_MULTILINE;
            break;
        case 's':
            flags |= PCRE2_DOTALL;
            break;
        case 'x':
            flags |= PCRE2_EXTENDED;
            break;
        default:
            break;
        }
    }
    return flags;
}

Pattern *pattern_get(Call *call, Str text, Str options)
{
    static Pattern kept[KEPT_PATTERNS];
    uint32_t flags = flags_for(options);
    Pattern *pattern = &kept[(str_hash(text) + flags) % KEPT_PATTERNS];
    if (pattern->code && pattern->flags == flags && str_equal(buf_str(&pattern->text), text))
        return pattern;
    if (!evaluator_spend_steps(call->run, (text.len + 1) * COMPILE_STEPS_PER_BYTE))
        return NULL;

    int cause;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text.ptr, text.len, flags, &cause, &offset, NULL);
    if (!code)
        return NULL;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pattern->code = code;
    pattern->flags = flags;
    pattern->match = pcre2_match_data_create_from_pattern(code, NULL);
    if (!pattern->match)
        out_of_memory();
    buf_clear(&pattern->text);
    buf_add(&pattern->text, text);
    return pattern;
}

static int search(Pattern *pattern, Str subject, size_t from, uint32_t step_limit)
{
    static pcre2_match_context *limits;
    if (!limits && !(limits = pcre2_match_context_create(NULL)))
        out_of_memory();
    pcre2_set_heap_limit(limits, MATCH_HEAP_KIB);
    pcre2_set_match_limit(limits, step_limit);
    return pcre2_match(pattern->code, (PCRE2_SPTR)subject.ptr, subject.len, from, 0, pattern->match,
                       limits);
}

bool pattern_match(Call *call, Pattern *pattern, Str subject, size_t from)
{
    int found = PCRE2_ERROR_MATCHLIMIT;
    /* PCRE2 does not say what it used, so the limit is raised, and paid for, until it is enough. */
    for (uint32_t limit = 16;
         found == PCRE2_ERROR_MATCHLIMIT && evaluator_spend_steps(call->run, limit); limit *= 4)
        found = search(pattern, subject, from, limit);
    if (found < 0 && found != PCRE2_ERROR_NOMATCH)
        evaluator_give_up(call->run, EVAL_TOO_LONG);
    pattern->group_count = found > 0 ? (size_t)found : 0;
    return found > 0;
}

size_t pattern_group_count(const Pattern *pattern)
{
    return pattern->group_count;
}

Str pattern_group(const Pattern *pattern, Str subject, size_t group)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(pattern->match) + 2 * group;
    return str_slice(subject, bounds[0], bounds[1]);
}
