/* Matching and substituting with regular expressions. */
#include "classad/functions/pattern.h"

static Value matches(Call *call)
{
    Pattern *pattern = pattern_get(call, call->args[0].string, call->args[2].string);
    return pattern ? value_bool(pattern_match(call, pattern, call->args[1].string, 0))
                   : ERROR_VALUE;
}

static Value has_matching_item(Call *call)
{
    Value list = call->args[1], otherwise = value_bool(false);
    for (size_t i = 0; i < list.list->count; i++) {
        Value item = evaluate_item(call->run, list, i);
        if (item.type == VALUE_UNDEFINED) {
            otherwise = item;
            continue;
        }
        Pattern *pattern = pattern_get(call, call->args[0].string, call->args[2].string);
        if (!pattern || item.type != VALUE_STRING)
            return ERROR_VALUE;
        if (pattern_match(call, pattern, item.string, 0))
            return value_bool(true);
    }
    return otherwise;
}

/* Appends the substitute, with \0 to \9 replaced. False if it names a group that is not set. */
static bool append_substitute(Call *call, Buf *out, const Pattern *pattern)
{
    Str substitute = call->args[2].string;
    for (size_t i = 0; i < substitute.len; i++) {
        Str part = str_slice(substitute, i, i + 1);
        if (substitute.ptr[i] == '\\' && ascii_is_digit(substitute.ptr[i + 1])) {
            size_t group = (size_t)(substitute.ptr[++i] - '0');
            if (group >= pattern_group_count(pattern))
                return false;
            part = pattern_group(pattern, call->args[1].string, group);
        }
        if (!call_append(call, out, value_string(part)))
            return false;
    }
    return true;
}

enum { KEEP_REST = 1, EVERY_MATCH = 2 };

static int mode_of(const Call *call)
{
    const char *options = call->count == 4 ? call->args[3].string.ptr : "";
    return call->variant | (strpbrk(options, "fF") ? KEEP_REST : 0) |
           (strpbrk(options, "gG") ? EVERY_MATCH : 0);
}

static Value substitute(Call *call)
{
    Pattern *pattern = pattern_get(call, call->args[0].string, call->args[3].string);
    if (!pattern)
        return ERROR_VALUE;
    int mode = mode_of(call);
    Str subject = call->args[1].string;
    AUTO_BUF Buf text = {0};
    size_t copied = 0;
    while (pattern_match(call, pattern, subject, copied)) {
        Str match = pattern_group(pattern, subject, 0);
        size_t start = (size_t)(match.ptr - subject.ptr);
        if (mode & KEEP_REST)
            buf_add(&text, str_slice(subject, copied, start));
        if (!append_substitute(call, &text, pattern))
            return ERROR_VALUE;
        copied = start + match.len;
        if (!(mode & EVERY_MATCH))
            break;
        /* HTCondor does not step past an empty match. */
        if (!match.len)
            return ERROR_VALUE;
    }
    if (mode & KEEP_REST)
        buf_add(&text, str_skip(subject, copied));
    return call_string(call, buf_str(&text));
}

/* clang-format off */
const Function regex_functions[] = {
    {"regexp",       2, 3, TYPE_BOOL,   {TYPE_STRING}, ARGS_ERROR_FIRST, matches},
    {"regexpMember", 2, 3, TYPE_BOOL,   {TYPE_STRING, TYPE_LIST, TYPE_STRING}, ARGS_ERROR_FIRST, has_matching_item},
    {"regexps",      3, 4, TYPE_STRING, {TYPE_STRING}, ARGS_ERROR_FIRST, substitute},
    {"replace",      3, 4, TYPE_STRING, {TYPE_STRING}, ARGS_ERROR_FIRST, substitute, KEEP_REST},
    {"replaceAll",   3, 4, TYPE_STRING, {TYPE_STRING}, ARGS_ERROR_FIRST, substitute, KEEP_REST | EVERY_MATCH},
    {0},
};
/* clang-format on */
