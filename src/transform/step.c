#include "transform/step.h"

#include "macro/read.h"

const char *const verb_names[VERB_COUNT] = {
    "NAME",    "REQUIREMENTS", "UNIVERSE", "TRANSFORM", "SET",    "DEFAULT",
    "EVALSET", "EVALMACRO",    "COPY",     "RENAME",    "DELETE",
};

bool transform_is_step(Str line)
{
    return macro_line_has_verb(str_trim(line));
}

static bool take_subject(Str *rest, TransformStep *step, Error *err)
{
    step->is_pattern = step->verb >= VERB_COPY && str_starts_with(*rest, STR("/"));
    if (step->is_pattern) {
        if (!str_cut(str_skip(*rest, 1), '/', &step->subject, rest))
            return fail(err, "the pattern has no / to end it");
        while (rest->len && ascii_is_alpha(rest->ptr[0]))
            *rest = str_skip(*rest, 1);
        return true;
    }
    if (!str_next_token(rest, " \t", &step->subject))
        return fail(err, "%s needs the name of an attribute", verb_names[step->verb]);
    step->subject.len -= strchr(",=", step->subject.ptr[step->subject.len - 1]) != NULL;
    return true;
}

bool transform_step_parse(Str line, TransformStep *step, Error *err)
{
    Str word = {0}, sign = {0};
    *step = (TransformStep){0};
    str_next_token(&line, " \t", &word);
    while (step->verb < VERB_COUNT && !str_is(word, verb_names[step->verb]))
        step->verb++;
    if (step->verb == VERB_COUNT)
        return fail(err, "'" STR_FMT "' is not a statement of a transform, such as SET or EVALSET",
                    STR_ARG(str_slice(word, 0, 80)));
    line = str_trim(line);
    if (step->verb >= VERB_SET && !take_subject(&line, step, err))
        return false;
    Str after_sign = line;
    if (step->verb >= VERB_SET && str_next_token(&after_sign, " \t", &sign) &&
        (str_is(sign, "=") || str_is(sign, ",")))
        line = after_sign;
    step->operand = str_trim(line);
    return step->operand.len || step->verb == VERB_DELETE || step->verb == VERB_TRANSFORM ||
           fail(err, "%s needs %s", verb_names[step->verb],
                step->verb < VERB_SET ? "a value" : "a name, a blank and a value");
}

bool transform_step_of_attribute(Str name, TransformStep *step)
{
    static const struct {
        const char *prefix;
        Verb verb;
    } prefixes[] = {{"copy_", VERB_COPY},
                    {"delete_", VERB_DELETE},
                    {"set_", VERB_SET},
                    {"eval_set_", VERB_EVALSET}};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (str_starts_with_nocase(name, str_from(prefixes[i].prefix))) {
            *step = (TransformStep){.verb = prefixes[i].verb,
                                    .subject = str_skip(name, strlen(prefixes[i].prefix))};
            return true;
        }
    }
    *step = (TransformStep){.verb = VERB_REQUIREMENTS};
    return str_is(name, "Requirements");
}
