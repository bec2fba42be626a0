#include "submit/draft.h"

#include "base/utf8.h"
#include "classad/eval.h"
#include "macro/expand.h"

enum { SHOWN_VALUE_BYTES = 200, JOB_MAX_BYTES = 16 << 20 };

static Origin draft_origin(const Draft *draft, size_t id)
{
    const Given *given = &draft->givens.items[id];
    Origin origin = macro_place_origin(given->assignment && !given->live ? given->assignment->place
                                                                         : draft->queue->place);
    return origin.file ? origin : (Origin){.file = draft->file->source.path};
}

static bool append_value(Draft *draft, size_t id, Buf *out, Error *err)
{
    const Given *given = &draft->givens.items[id];
    if (given->live) {
        given->live->read = draft->scope->varied = true;
        return macro_append_text(draft->scope, given->live->value, out, err);
    }
    return !given->assignment || macro_append_assignment(draft->scope, given->assignment, out, err);
}

/* "NAME = VALUE: MESSAGE", with the value as this job has it. */
VPRINTF_LIKE(3)
static const char *describe(Draft *draft, size_t id, const char *format, va_list arguments)
{
    AUTO_BUF Buf value = {0};
    AUTO_BUF Buf out = {0};
    Error ignored;
    append_value(draft, id, &value, &ignored);
    Str name = draft->givens.items[id].name, text = str_trim(buf_str(&value));
    buf_add(&out, name.len ? name : str_from(submit_commands[id].name));
    if (text.len)
        buf_printf(&out, " = " STR_FMT "%s", STR_ARG(str_slice(text, 0, SHOWN_VALUE_BYTES)),
                   text.len > SHOWN_VALUE_BYTES ? "..." : "");
    buf_add(&out, STR(": "));
    buf_vprintf(&out, format, arguments);
    size_t offset;
    const Lookalike *lookalike = utf8_find_lookalike(text, &offset);
    if (lookalike && !strstr(buf_cstr(&out), lookalike->name))
        buf_printf(&out, " (it has a %s where `%s` may be meant)", lookalike->name,
                   lookalike->plain);
    return arena_cstr(draft->arena, buf_str(&out));
}

void draft_fail(Draft *draft, size_t id, const char *format, ...)
{
    if (draft->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    error_set(draft->err, draft_origin(draft, id), 0, "%s", describe(draft, id, format, arguments));
    va_end(arguments);
    draft->failed = true;
}

void draft_warn(Draft *draft, size_t id, const char *format, ...)
{
    Str key = id < submit_command_count ? str_from(submit_commands[id].name)
                                        : draft->givens.items[id].name;
    if (!draft->sink->warn || map_get(&draft->warned, key))
        return;
    map_put(&draft->warned, key, draft);
    va_list arguments;
    va_start(arguments, format);
    draft->sink->warn(draft->sink->context, draft_origin(draft, id),
                      describe(draft, id, format, arguments));
    va_end(arguments);
}

void draft_refuse(Draft *draft, size_t id, const char *lack)
{
    if (draft->options->rigour == RIGOUR_REAL || draft->options->refuses_offline)
        draft_fail(draft, id, "plimsoll does not %s", lack);
}

void draft_check_support(Draft *draft, size_t id)
{
    const SubmitCommand *command = &submit_commands[id];
    if (command->support == SUPPORT_REFUSED)
        draft_refuse(draft, id, command->lack);
    else if (command->support == SUPPORT_NOTED && draft->options->rigour == RIGOUR_REAL)
        draft_warn(draft, id, "this has no effect: plimsoll does not %s", command->lack);
}

/* Replaces a command's `part` of the job's `total`, and fails if that is then past `most`. */
static bool fits_job(Draft *draft, size_t id, size_t bytes, size_t *part, size_t *total,
                     size_t most)
{
    *total += bytes - *part;
    *part = bytes;
    if (*total > most && bytes <= most)
        draft_fail(draft, id, "with this, the job's %s come to over %zu MB",
                   total == &draft->parsed_bytes ? "expressions" : "values", most >> 20);
    return !draft->failed;
}

Str draft_text(Draft *draft, size_t id)
{
    if (draft->failed || !draft_gives(draft, id))
        return STR("");
    buf_clear(&draft->scratch);
    if (!append_value(draft, id, &draft->scratch, draft->err)) {
        error_locate(draft->err, draft_origin(draft, id));
        draft->failed = true;
        return STR("");
    }
    if (!fits_job(draft, id, draft->scratch.len, &draft->givens.items[id].text_bytes,
                  &draft->text_bytes, JOB_MAX_BYTES))
        return STR("");
    return arena_str(draft->arena, str_trim(buf_str(&draft->scratch)));
}

Str draft_text_or(Draft *draft, size_t id, SiteKnob knob)
{
    Str text = draft_text(draft, id);
    return text.len ? text : draft_knob(draft, knob);
}

/* Moves the error to where the byte at `offset` of `part` was written, if `part` ends the value. */
static void point_into_value(Draft *draft, size_t id, Str part, size_t offset)
{
    const Given *given = &draft->givens.items[id];
    MacroText value;
    Error ignored;
    if (given->live || !given->assignment ||
        !macro_expand_assignment(draft->scope, given->assignment, draft->arena, &value, &ignored))
        return;
    Str whole = str_trim_right(value.text);
    Origin origin = macro_text_origin(&value, whole.len - MIN(whole.len, part.len) + offset);
    if (str_ends_with(whole, part) && origin.file && strcmp(origin.file, draft->err->file) == 0) {
        draft->err->line = origin.line;
        draft->err->column = origin.column;
    }
}

const Expr *draft_parse(Draft *draft, size_t id, Str text)
{
    if (!text.len || !fits_job(draft, id, text.len, &draft->givens.items[id].parsed_bytes,
                               &draft->parsed_bytes, EXPR_MAX_BYTES))
        return NULL;
    Error err;
    const Expr *expr = expr_parse(draft->arena, text, &err);
    if (expr)
        return expr;
    if (draft_gives(draft, id))
        draft_fail(draft, id, "%s", err.message);
    else
        draft_fail(draft, id, "the config gives `" STR_FMT "`: %s", STR_ARG(text), err.message);
    point_into_value(draft, id, text, expr_error_offset(&err));
    return NULL;
}

const Expr *draft_expr(Draft *draft, size_t id)
{
    return draft_parse(draft, id, draft_text(draft, id));
}

Value draft_eval(Draft *draft, const Expr *expr)
{
    return expr_eval(&(Eval){.arena = draft->arena, .my = draft->ad}, expr);
}

/* A constant does not see the ad, whose attributes may change from job to job. */
static bool read_constant(Draft *draft, size_t id, Value *value)
{
    Str text = draft_text(draft, id);
    int64_t number;
    if (str_to_int(text, &number)) {
        *value = value_int(number); /* "010" is no expression */
        return true;
    }
    const Expr *expr = draft_parse(draft, id, text);
    if (expr)
        *value = expr_eval(&(Eval){.arena = draft->arena}, expr);
    return expr != NULL;
}

/* Of transfer_executable, HTCondor reads only whether it begins with an F. */
static bool read_initial(Draft *draft, size_t id, bool fallback)
{
    Str text = draft_text(draft, id);
    if (!text.len)
        return fallback;
    bool is_true = ascii_lower(text.ptr[0]) != 'f';
    if (is_true && !strchr("ty1", ascii_lower(text.ptr[0])))
        draft_warn(draft, id, "as in HTCondor, this means true; only `false` means false");
    return is_true;
}

bool draft_bool(Draft *draft, size_t id, bool fallback)
{
    if (id == CMD_TRANSFER_EXECUTABLE)
        return read_initial(draft, id, fallback);
    Value value;
    if (read_constant(draft, id, &value) && !value_to_bool(value, &fallback))
        draft_fail(draft, id, "it must be true or false");
    return fallback;
}

bool draft_int(Draft *draft, size_t id, int64_t *value)
{
    Value constant;
    if (!read_constant(draft, id, &constant))
        return false;
    if (!value_to_int(constant, value))
        draft_fail(draft, id, "it must be a whole number");
    return !draft->failed;
}

int draft_keyword(Draft *draft, size_t id, Str word, const char *const *words, int fallback)
{
    if (!word.len)
        return fallback;
    for (int i = 0; words[i]; i++) {
        if (str_is(word, words[i]))
            return i;
    }
    AUTO_BUF Buf list = {0};
    for (int i = 0; words[i]; i++)
        buf_printf(&list, "%s%s", !i ? "" : words[i + 1] ? ", " : " or ", words[i]);
    draft_fail(draft, id, "it must be %s", buf_cstr(&list));
    return fallback;
}

const Name *draft_attribute(const Draft *draft, size_t id)
{
    Given *given = &draft->givens.items[id];
    if (!given->attribute)
        given->attribute = name_intern(str_from(submit_commands[id].attribute));
    return given->attribute;
}

static bool is_forced(const Draft *draft, const Name *name)
{
    return ad_find_own(draft->forced, name) != NULL;
}

void draft_put(Draft *draft, const Name *name, Value value)
{
    if (!is_forced(draft, name))
        ad_put(draft->ad, name, value);
}

void draft_put_expr(Draft *draft, const Name *name, const Expr *expr)
{
    if (expr && !is_forced(draft, name))
        ad_put_expr(draft->ad, name, expr);
}

void draft_put_string(Draft *draft, const Name *name, Str text)
{
    draft_put(draft, name, value_string(arena_str(draft->arena, text)));
}

void draft_put_source(Draft *draft, const Name *name, Str text)
{
    if (!is_forced(draft, name))
        ad_put_text(draft->ad, name, arena_str(draft->arena, text), SYNTAX_STORED);
}

Str text_unquoted(Str text)
{
    bool quoted = text.len >= 2 && text.ptr[0] == '"' && text.ptr[text.len - 1] == '"';
    return quoted ? str_slice(text, 1, text.len - 1) : text;
}

typedef struct {
    const Name *name;
    bool even_as_my;
    bool found;
} Mention;

static bool note_mention(const Expr *node, void *context)
{
    Mention *mention = context;
    mention->found |= node->kind == EXPR_ATTR && (mention->even_as_my || node->scope != SCOPE_MY) &&
                      name_equal(node->name, mention->name);
    return !mention->found;
}

static bool find_mention(const Expr *expr, Mention mention)
{
    if (expr)
        expr_walk(expr, note_mention, &mention);
    return mention.found;
}

bool expr_refers_to(const Expr *expr, const Name *name)
{
    return find_mention(expr, (Mention){.name = name, .even_as_my = true});
}

bool expr_mentions(const Expr *expr, const Name *name)
{
    return find_mention(expr, (Mention){.name = name});
}

const Expr *expr_joined(Arena *arena, Operator op, const Expr *left, const Expr *right)
{
    if (left && right && right->kind == EXPR_BINARY && right->op == op)
        return expr_binary(arena, op, expr_joined(arena, op, left, right->children[0]),
                           right->children[1]);
    return left && right ? expr_binary(arena, op, left, right) : left ? left : right;
}
