/*
 * Rules travel as the knobs that they were loaded from, a ClassAd list to a line:
 *
 *     { "PREEMPT","MemoryUsage > Memory","/etc/condor/site.conf",12,1 }
 */
#include "base/map.h"
#include "classad/print.h"
#include "policy/rules.h"

enum { FIELD_NAME, FIELD_TEXT, FIELD_FILE, FIELD_LINE, FIELD_COLUMN, FIELD_COUNT };

void rules_write(Buf *out, const Rules *rules)
{
    VEC_EACH(knob, &rules->knobs) {
        Value fields[FIELD_COUNT] = {value_string(str_from(knob->name)), value_string(knob->text),
                                     value_string(str_from(knob->origin.file)),
                                     value_int(knob->origin.line), value_int(knob->origin.column)};
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            buf_add_cstr(out, i ? "," : "{ ");
            value_print(out, fields[i], SYNTAX_STORED);
        }
        buf_add_cstr(out, " }\n");
    }
}

static RuleKnob *parse_knob(Arena *arena, Str line)
{
    Error ignored;
    const Expr *list = expr_parse_as(arena, line, SYNTAX_STORED, &ignored);
    if (!list || list->kind != EXPR_LIST || list->count != FIELD_COUNT)
        return NULL;

    Value fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const Expr *item = list->children[i];
        if (item->kind != EXPR_LITERAL ||
            item->value.type != (i < FIELD_LINE ? VALUE_STRING : VALUE_INT))
            return NULL;
        fields[i] = item->value;
    }
    Str file = fields[FIELD_FILE].string;
    RuleKnob knob = {fields[FIELD_NAME].string.ptr,
                     fields[FIELD_TEXT].string,
                     {file.len ? file.ptr : NULL, (int)fields[FIELD_LINE].integer,
                      (int)fields[FIELD_COLUMN].integer}};
    return arena_copy(arena, &knob, sizeof knob);
}

static bool look_up(const void *knobs, const char *name, Arena *arena, Str *text, Origin *origin,
                    Error *err)
{
    (void)arena, (void)err;
    const RuleKnob *knob = map_get(knobs, str_from(name));
    if (knob) {
        *text = knob->text;
        *origin = knob->origin;
    }
    return true;
}

const Rules *rules_read(Arena *arena, Str text, Error *err)
{
    Map knobs = {.ignore_case = true, .arena = arena};
    Str line;
    for (int number = 1; str_next_line(&text, &line); number++) {
        RuleKnob *knob = parse_knob(arena, line);
        if (!knob) {
            error_set(err, NO_ORIGIN, 0, "line %d of the saved rules is damaged", number);
            return NULL;
        }
        map_put(&knobs, str_from(knob->name), knob);
    }
    return rules_load(arena, look_up, &knobs, err);
}

const Rules *rules_default(Arena *arena)
{
    Error impossible;
    return rules_read(arena, STR(""), &impossible);
}
