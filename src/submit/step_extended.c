/*
 * The commands that a site adds with EXTENDED_SUBMIT_COMMANDS. Each sets the attribute of its own
 * name, and the value that the config gives it is a sample of the type.
 */
#include "submit/steps.h"

static SubmitKind kind_of(const Expr *sample)
{
    if (sample->kind != EXPR_LITERAL)
        return SUBMIT_EXPR;
    switch (sample->value.type) {
    case VALUE_BOOL:
        return SUBMIT_BOOL;
    case VALUE_INT:
        return SUBMIT_INT;
    case VALUE_STRING:
        return str_find_char(sample->value.string, ',') >= 0               ? SUBMIT_LIST
               : str_starts_with_nocase(sample->value.string, STR("file")) ? SUBMIT_PATH
                                                                           : SUBMIT_TEXT;
    default:
        return SUBMIT_EXPR;
    }
}

void step_extended(Draft *draft, size_t id)
{
    const Given *given = &draft->givens.items[id];
    const Expr *sample = given->sample;
    Str text = draft_text(draft, id);
    if (!text.len)
        return;
    if (sample->kind == EXPR_LITERAL && sample->value.type == VALUE_ERROR)
        draft_fail(draft, id, "the config's EXTENDED_SUBMIT_COMMANDS forbids this command");
    if (id < submit_command_count)
        return;
    SubmitKind kind = kind_of(sample);
    const Expr *value =
        plain_value(draft, id, kind, kind == SUBMIT_EXPR ? text : text_unquoted(text));
    if (kind == SUBMIT_INT && sample->value.integer >= 0 && value->value.integer < 0)
        draft_fail(draft, id, "it must be at least 0");
    draft_put_expr(draft, given->attribute, value);
}
