/* Functions that know about jobs: their arguments, environments and users. */
#include "base/map.h"
#include "base/words.h"
#include "classad/functions/call.h"

#include <pwd.h>

enum { PLAIN_SYNTAX = 1, QUOTED_SYNTAX = 2, BYTES_PER_SPLIT_BYTE = 32 };

static int64_t syntax_asked(const Call *call)
{
    return call->count == 2 ? call->args[1].integer : QUOTED_SYNTAX;
}

/* With no `separators`, the words are in the quoted form. */
static bool split_words(Call *call, Str text, const char *separators, StrVec *words)
{
    Error ignored;
    if (!evaluator_spend_bytes(call->run, text.len * BYTES_PER_SPLIT_BYTE))
        return false;
    if (!separators)
        return words_split_quoted(call->run->eval->arena, text, words, &ignored);
    words_split_plain(call->run->eval->arena, text, separators, words);
    return true;
}

static Value args_to_list(Call *call)
{
    int64_t syntax = syntax_asked(call);
    StrVec words = {0};
    if ((syntax != PLAIN_SYNTAX && syntax != QUOTED_SYNTAX) ||
        !split_words(call, call->args[0].string, syntax == PLAIN_SYNTAX ? ARGS_SEPARATORS : NULL,
                     &words))
        return ERROR_VALUE;
    ListBuilder list = call_list(call);
    VEC_EACH(word, &words)
        list_add(&list, value_string(*word));
    return list_finish(&list);
}

static Value list_to_args(Call *call)
{
    int64_t syntax = syntax_asked(call);
    if (syntax != PLAIN_SYNTAX && syntax != QUOTED_SYNTAX)
        return ERROR_VALUE;
    AUTO_BUF Buf text = {0};
    for (size_t i = 0; i < call->args[0].list->count; i++) {
        Value word = evaluate_item(call->run, call->args[0], i);
        if (word.type != VALUE_STRING || !evaluator_spend_bytes(call->run, word.string.len))
            return ERROR_VALUE;
        if (syntax == QUOTED_SYNTAX)
            words_add_quoted(&text, word.string);
        else if (strpbrk(word.string.ptr, ARGS_SEPARATORS))
            return ERROR_VALUE;
        else
            buf_printf(&text, "%s%s", text.len ? " " : "", word.string.ptr);
    }
    return call_string(call, buf_str(&text));
}

static int compare_variables(const void *a, const void *b)
{
    return str_compare((*(const MapEntry *const *)a)->key, (*(const MapEntry *const *)b)->key);
}

/* In the quoted form and in order of name, with the last setting of each. */
static Value join_environment(Call *call, const StrVec *settings)
{
    AUTO_MAP Map by_name = {0};
    VEC_EACH(setting, settings) {
        Str name, value;
        if (!str_cut(*setting, '=', &name, &value) || !name.len)
            return ERROR_VALUE;
        map_put(&by_name, name, setting);
    }
    AUTO_VEC VEC(const MapEntry *) variables = {0};
    MAP_EACH(entry, &by_name)
        VEC_PUSH(&variables, entry);
    VEC_SORT(&variables, compare_variables);

    AUTO_BUF Buf text = {0};
    VEC_EACH(variable, &variables)
        words_add_quoted(&text, *(const Str *)(*variable)->value);
    return call_string(call, buf_str(&text));
}

static Value convert_environment(Call *call)
{
    StrVec settings = {0};
    if (!split_words(call, call->args[0].string, ENV_SEPARATORS, &settings))
        return ERROR_VALUE;
    VEC_EACH(setting, &settings)
        *setting = str_trim_left(*setting);
    return join_environment(call, &settings);
}

static Value merge_environments(Call *call)
{
    StrVec settings = {0};
    for (size_t i = 0; i < call->count; i++) {
        Value part = call_evaluate(call, i);
        if (part.type != VALUE_UNDEFINED &&
            (part.type != VALUE_STRING || !split_words(call, part.string, NULL, &settings)))
            return ERROR_VALUE;
    }
    return join_environment(call, &settings);
}

static Value user_home(Call *call)
{
    enum { LOOKUP_STEPS = 10000 };
    Value user = call->args[0], fallback = call->args[1];
    if (user.type == VALUE_STRING && evaluator_spend_steps(call->run, LOOKUP_STEPS)) {
        const struct passwd *entry = getpwnam(user.string.ptr);
        if (entry)
            return call_string(call, str_from(entry->pw_dir));
    }
    if (fallback.type == VALUE_STRING && fallback.string.len)
        return fallback;
    return user.type == VALUE_STRING || user.type == VALUE_UNDEFINED ? UNDEFINED_VALUE
                                                                     : ERROR_VALUE;
}

/* There are no maps, so nobody is in one, and it gives the fallback. */
static Value user_map(Call *call)
{
    if (call->args[0].type == VALUE_ERROR || call->args[1].type == VALUE_ERROR)
        return ERROR_VALUE;
    return call->args[3];
}

/* clang-format off */
const Function job_functions[] = {
    {"argsToList", 1, 2, TYPE_LIST,   {TYPE_STRING, TYPE_INT}, ARGS_EXACT, args_to_list},
    {"listToArgs", 1, 2, TYPE_STRING, {TYPE_LIST, TYPE_INT},   ARGS_EXACT, list_to_args},
    {"envV1ToV2",  1, 1, TYPE_STRING, {TYPE_STRING}, ARGS_ERROR_FIRST, convert_environment},
    {"mergeEnvironment", 0, ANY_COUNT, TYPE_STRING, {TYPE_STRING}, ARGS_LAZY, merge_environments},
    {"userHome",   1, 2, TYPE_STRING, {TYPE_STRING}, ARGS_ANY, user_home},
    {"userMap",    2, 4, TYPE_STRING, {TYPE_STRING, TYPE_STRING, TYPE_STRING, TYPE_ANY}, ARGS_ANY, user_map},
    {0},
};
/* clang-format on */
