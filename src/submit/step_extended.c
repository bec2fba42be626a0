/* The commands that a site adds with EXTENDED_SUBMIT_COMMANDS. Each sets the attribute of its name.
 */
#include "submit/steps.h"

void step_extended(Draft *draft, size_t id)
{
    const Given *given = &draft->givens.items[id];
    const ExtendedCommand *command = given->extended;
    Str text = draft_text(draft, id);
    if (!text.len)
        return;
    if (command->is_forbidden)
        draft_fail(draft, id, "the config's EXTENDED_SUBMIT_COMMANDS forbids this command");
    if (id < submit_command_count)
        return;
    SubmitKind kind = command->kind;
    const Expr *value =
        plain_value(draft, id, kind, kind == SUBMIT_EXPR ? text : text_unquoted(text));
    if (command->is_unsigned && value->value.integer < 0)
        draft_fail(draft, id, "it must be at least 0");
    draft_put_expr(draft, given->attribute, value);
}
