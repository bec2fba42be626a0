#include "engine/run/match_macros.h"

#include "classad/eval.h"
#include "classad/print.h"

#define SCRATCH_MACRO "$$(CondorScratchDir)"
#define OPENING STR("$$(")

static const char *const expanded_attributes[] = {
    "Cmd",
    "Args",
    "Arguments",
    "Env",
    "Environment",
    "In",
    "Out",
    "Err",
    "TransferInput",
    "TransferOutput",
    "TransferOutputRemaps",
    "OutputDestination",
    "OutputDirectory",
    "ContainerImage",
    "DockerImage",
};

static bool add_value(Buf *out, Value value)
{
    if (value.type == VALUE_UNDEFINED || value.type == VALUE_ERROR)
        return false;
    value_print_bare(out, value);
    return true;
}

static bool add_expression(Buf *out, Str text, Ad *job, const Ad *slot)
{
    Error ignored;
    const Expr *expr = expr_parse(job->arena, text, &ignored);
    Eval eval = {.arena = job->arena, .my = job, .target = slot};
    return expr && add_value(out, expr_eval(&eval, expr));
}

static bool add_attribute(Buf *out, Str text, Ad *job, const Ad *slot)
{
    Str name, fallback;
    bool has_fallback = str_cut(text, ':', &name, &fallback);
    Eval eval = {.arena = job->arena, .my = slot, .target = job};
    if (str_is(name, "DOLLARDOLLAR"))
        buf_add_cstr(out, "$$");
    else if (str_is(name, "CondorScratchDir"))
        buf_add_cstr(out, SCRATCH_MACRO);
    else if (!name.len || !add_value(out, eval_attr(&eval, name_intern(name)))) {
        if (!has_fallback)
            return false;
        buf_add(out, fallback);
    }
    return true;
}

static bool expand_text(Buf *out, Str rest, Ad *job, const Ad *slot, Error *err)
{
    for (ptrdiff_t start; (start = str_find(rest, OPENING)) >= 0;) {
        Str inside = str_skip(rest, (size_t)start + OPENING.len);
        bool is_expression = str_starts_with(inside, STR("["));
        Str closing = is_expression ? STR("])") : STR(")");
        ptrdiff_t end = str_find(inside, closing);
        if (end < 0)
            break;
        buf_add(out, str_slice(rest, 0, (size_t)start));
        Str body = str_slice(inside, is_expression, (size_t)end);
        if (!(is_expression ? add_expression : add_attribute)(out, body, job, slot))
            return fail(err, "Cannot expand $$ expression (" STR_FMT ").", STR_ARG(body));
        rest = str_skip(inside, (size_t)end + closing.len);
    }
    buf_add(out, rest);
    return true;
}

const char *match_macros_name_scratch(Arena *arena, const char *word, const char *scratch)
{
    const char *at = strstr(word, SCRATCH_MACRO);
    if (!at)
        return word;
    AUTO_BUF Buf named = {0};
    for (; at; word = at + strlen(SCRATCH_MACRO), at = strstr(word, SCRATCH_MACRO))
        buf_printf(&named, "%.*s%s", (int)(at - word), word, scratch);
    buf_add_cstr(&named, word);
    return arena_cstr(arena, buf_str(&named));
}

bool match_macros_expand(Ad *job, const Ad *slot, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(expanded_attributes); i++) {
        Str text = str_from(ad_get_string(job, expanded_attributes[i], ""));
        if (str_find(text, OPENING) < 0)
            continue;
        AUTO_BUF Buf expanded = {0};
        if (!expand_text(&expanded, text, job, slot, err))
            return false;
        ad_set_str(job, expanded_attributes[i], buf_str(&expanded));
    }
    return true;
}
