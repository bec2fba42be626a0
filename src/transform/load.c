/* From the knobs to a list of transforms. */
#include "macro/expand.h"
#include "transform/step.h"
#include "transform/transform.h"

static bool read_ad(Arena *arena, Str text, Transform *transform, Error *err)
{
    const Expr *expr = expr_parse_as(arena, text, SYNTAX_NEW, err);
    if (!expr || expr->kind != EXPR_RECORD)
        return expr && fail(err, "it is not one ad");
    transform->ad = expr->record;
    transform->requirements = ad_get_expr(transform->ad, "Requirements");
    return true;
}

/* As in a schedd, the last REQUIREMENTS counts, wherever it stands, and is not expanded. */
static bool read_heading(Arena *arena, Transform *transform, Error *err)
{
    TransformStep step;
    Error ignored;
    for (Str rest = transform->body, line; str_next_line(&rest, &line);) {
        if (!transform_is_step(line) || !transform_step_parse(line, &step, &ignored))
            continue;
        if (step.verb == VERB_TRANSFORM) {
            transform->body.len = (size_t)(line.ptr - transform->body.ptr);
            break;
        }
        if (step.verb == VERB_REQUIREMENTS &&
            !(transform->requirements = expr_parse(arena, step.operand, err)))
            return fail_context(err, NO_ORIGIN, "REQUIREMENTS");
    }
    return true;
}

static bool read_transform(Arena *arena, MacroScope *scope, MacroAssignment *assignment,
                           Transform *transform, Error *err)
{
    AUTO_BUF Buf text = {0};
    if (transform_is_ad(assignment->value.text))
        return macro_append_assignment(scope, assignment, &text, err) &&
               read_ad(arena, buf_str(&text), transform, err);
    if (!macro_append_raw(scope, assignment, &text, err))
        return false;
    transform->body = arena_str(arena, buf_str(&text));
    return read_heading(arena, transform, err);
}

Transforms transforms_load(Arena *arena, const MacroSet *config)
{
    Transforms transforms = {.config = arena_copy(arena, config, sizeof *config)};
    transforms.config->arena = arena;
    transforms.config->prefixes[1] = STR("SCHEDD");
    transforms.config->default_context = transforms.config;

    MacroScope scope = {.set = transforms.config};
    AUTO_BUF Buf names = {0};
    Error err;
    if (!macro_append_text(&scope, STR("$(JOB_TRANSFORM_NAMES)"), &names, &err))
        VEC_PUSH_IN(arena, &transforms.ignored, arena_str(arena, str_from(err.message)));
    for (Str rest = buf_str(&names), name; str_next_token(&rest, ", \t\r\n", &name);) {
        const char *knob = arena_printf(arena, "JOB_TRANSFORM_" STR_FMT, STR_ARG(name));
        MacroAssignment *assignment = macro_find(&scope, str_from(knob));
        if (!assignment || !assignment->value.text.len || str_is(name, "NAMES"))
            continue;
        Transform transform = {.name = arena_cstr(arena, name),
                               .origin = macro_place_origin(assignment->place)};
        if (read_transform(arena, &scope, assignment, &transform, &err))
            VEC_PUSH_IN(arena, &transforms.list, transform);
        else
            VEC_PUSH_IN(arena, &transforms.ignored,
                        str_from(arena_printf(arena, "%s is ignored: %s", knob, err.message)));
    }
    return transforms;
}
