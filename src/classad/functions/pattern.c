#include "classad/functions/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    KEPT_PATTERNS = 64,
    MATCH_HEAP_KIB = 16 << 10,
    COMPILE_STEPS_PER_BYTE = 4,
    SCANNED_BYTES_PER_STEP = 16,
};

struct Pattern {
    Buf text;
    uint32_t flags;
    pcre2_code *code;
    pcre2_match_data *match;
    size_t group_count;
};

static uint32_t flags_for(Str options)
{
    uint32_t flags = PCRE2_AUTO_CALLOUT;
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
    if (!code && cause == PCRE2_ERROR_PATTERN_TOO_LARGE)
        evaluator_give_up(call->run, EVAL_TOO_LARGE);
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

typedef struct {
    Evaluator *run;
    size_t position;
} Search;

/*
 * PCRE2's own limit starts afresh at each position of the subject, and does not count scanning. So
 * it calls this before each item of the pattern instead.
 */
static int pay_for_item(pcre2_callout_block *block, void *context)
{
    Search *search = context;
    size_t from = search->position, to = block->current_position;
    search->position = to;
    size_t distance = to > from ? to - from : from - to;
    return evaluator_spend_steps(search->run, 1 + distance / SCANNED_BYTES_PER_STEP)
               ? 0
               : PCRE2_ERROR_CALLOUT;
}

bool pattern_match(Call *call, Pattern *pattern, Str subject, size_t from)
{
    static pcre2_match_context *limits;
    if (!limits && !(limits = pcre2_match_context_create(NULL)))
        out_of_memory();
    pcre2_set_heap_limit(limits, MATCH_HEAP_KIB);
    pcre2_set_callout(limits, pay_for_item, &(Search){call->run, from});
    int found = pcre2_match(pattern->code, (PCRE2_SPTR)subject.ptr, subject.len, from, 0,
                            pattern->match, limits);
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
