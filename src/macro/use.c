/* `use CATEGORY : NAME(ARGUMENT, ...), NAME...` */
#include "macro/reader.h"
#include "macro/reference.h"

/* The offset of the first comma outside brackets and quotes, or the length. */
static size_t argument_end(Str text)
{
    bool quoted = false;
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"')
            quoted = !quoted;
        else if (!quoted && text.ptr[i] == '(')
            i = MAX(i, matching_bracket(text, i));
        else if (!quoted && text.ptr[i] == ',')
            return i;
    }
    return text.len;
}

/* The arguments from the one numbered `number` on. They count from 1, and 0 means all. */
static Str arguments_from(Str arguments, int number)
{
    for (int i = 1; i < number; i++)
        arguments = str_skip(arguments, argument_end(arguments) + 1);
    return str_trim(arguments);
}

static void add_body(Buf *out, Str body, Str arguments);

/* What is inside $(1), $(1?) (is it given?), $(1+) (it and the rest) or $(1:default). */
static void add_argument(Buf *out, Str reference, Str arguments)
{
    Str selector, fallback;
    str_cut(reference, ':', &selector, &fallback);
    int number = selector.ptr[0] - '0';
    char suffix = selector.ptr[selector.len - 1];
    Str value = arguments_from(arguments, number);
    if (number > 0 && suffix != '+')
        value = str_trim(str_slice(value, 0, argument_end(value)));

    if (suffix == '?')
        buf_add_char(out, value.len ? '1' : '0');
    else if (value.len)
        buf_add(out, value);
    else
        add_body(out, fallback, arguments);
}

static void add_body(Buf *out, Str body, Str arguments)
{
    for (ptrdiff_t found; (found = str_find(body, STR("$("))) >= 0;) {
        size_t open = (size_t)found + 1, close = matching_bracket(body, open);
        if (close && ascii_is_digit(body.ptr[open + 1])) {
            buf_add(out, str_slice(body, 0, (size_t)found));
            add_argument(out, str_slice(body, open + 1, close), arguments);
            body = str_skip(body, close + 1);
        } else {
            buf_add(out, str_slice(body, 0, open));
            body = str_skip(body, open);
        }
    }
    buf_add(out, body);
}

static bool use_one(const MacroLines *lines, const Statement *statement, Str name, Str arguments,
                    Error *err)
{
    const MacroSyntax *syntax = lines->syntax;
    Arena *arena = lines->set->arena;
    Str category = statement->options, body;
    if (!syntax->find_template || !syntax->find_template(syntax->context, category, STR(""), &body))
        return fail_at(err, statement_origin(statement, category),
                       "'" STR_FMT "' is not a category of templates", STR_ARG(category));
    if (!syntax->find_template(syntax->context, category, name, &body))
        return fail_at(err, statement_origin(statement, name),
                       "there is no template " STR_FMT ":" STR_FMT, STR_ARG(category),
                       STR_ARG(name));

    AUTO_BUF Buf text = {0};
    add_body(&text, body, arguments);
    MacroSource source = {
        .kind = SOURCE_TEMPLATE,
        .name = arena_printf(arena, STR_FMT ":" STR_FMT, STR_ARG(category), STR_ARG(name)),
        .text = arena_str(arena, buf_str(&text)),
        .parent = statement_place(statement, name),
    };
    return source_read(lines, source, err);
}

bool use_run(const MacroLines *lines, const Statement *statement, Error *err)
{
    for (Str rest = str_trim(statement->value); rest.len;) {
        Str name = str_slice(rest, 0, name_length(rest)), arguments = STR("");
        rest = str_trim(str_skip(rest, name.len));
        size_t close = str_starts_with(rest, STR("(")) ? matching_bracket(rest, 0) : 0;
        if (close) {
            arguments = str_slice(rest, 1, close);
            rest = str_trim(str_skip(rest, close + 1));
        } else if (name.len == 0 || str_starts_with(rest, STR("("))) {
            return statement_check_plain(statement, rest, err) &&
                   fail_at(err, statement_origin(statement, rest),
                           "expected NAME or NAME(ARGUMENTS) here, not '" STR_FMT "'",
                           STR_ARG(rest));
        }
        if (!use_one(lines, statement, name, arguments, err))
            return false;
        rest = str_trim(str_skip(rest, str_starts_with(rest, STR(","))));
    }
    return true;
}
