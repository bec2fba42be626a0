#include "classad/eval.h"
#include "adio/reader.h"
#include "classad/print.h"
#include "cli/args.h"
#include "cli/output.h"

enum { FLAG_MY_FILE = 1, FLAG_TARGET_FILE, FLAG_QUIET, FLAG_DEBUG };

static const Flag flags[] = {
    {FLAG_MY_FILE, "-file", "FILE", "take the context ad from FILE"},
    {FLAG_MY_FILE, "-my-file", "FILE", NULL},
    {FLAG_MY_FILE, "-ad-file", "FILE", NULL},
    {FLAG_TARGET_FILE, "-target-file", "FILE", "take the ad that TARGET names from FILE"},
    {FLAG_TARGET_FILE, "-target-ad", "FILE", NULL},
    {FLAG_QUIET, "-q|uiet", NULL, "stop printing the context ad"},
    {FLAG_DEBUG, "-debug", NULL, "show each attribute that is looked up, on standard error"},
    {0},
};

typedef struct {
    Arena *arena;
    Ad *my;
    const Ad *target;
    bool quiet;
    bool debug;
    const char *shown; /* the context as it was last printed */
} Session;

static void show_lookup(void *context, const Lookup *lookup)
{
    Session *session = context;
    const char *place = !lookup->ad                     ? "in no ad"
                        : lookup->ad == session->my     ? "in MY"
                        : lookup->ad == session->target ? "in TARGET"
                                                        : "in a nested ad";
    say_aside("%*s%s is %s (%s)", 2 * lookup->depth, "",
              expr_text(session->arena, lookup->reference),
              value_text(session->arena, lookup->value), place);
}

static void show_context(Session *session)
{
    AUTO_BUF Buf text = {0};
    value_print(&text, (Value){.type = VALUE_AD, .ad = session->my}, SYNTAX_NEW);
    if (session->quiet || str_equal(buf_str(&text), str_from(session->shown)))
        return;
    session->shown = arena_cstr(session->arena, buf_str(&text));
    buf_add_char(&text, '\n');
    out_write_lines(stdout, &text);
}

static bool show_value(Session *session, const Expr *expr, Error *err)
{
    show_context(session);
    Eval eval = {.arena = session->arena,
                 .my = session->my,
                 .target = session->target,
                 .observe = session->debug ? show_lookup : NULL,
                 .context = session};
    Value value = expr_eval(&eval, expr);
    if (eval.trouble)
        return fail(err, "%s", eval_trouble_text(eval.trouble));
    AUTO_BUF Buf text = {0};
    value_print(&text, value, SYNTAX_NEW);
    buf_add_char(&text, '\n');
    out_write_lines(stdout, &text);
    return true;
}

/* An operand is an ad, assignments that would be one within brackets, or an expression. */
static bool take_operand(Session *session, const char *text, Error *err)
{
    Arena *arena = session->arena;
    const Expr *expr = expr_parse_as(arena, str_from(text), SYNTAX_NEW, err);
    if (!expr) {
        Error bracketed;
        expr = expr_parse_as(arena, str_from(arena_printf(arena, "[%s\n]", text)), SYNTAX_NEW,
                             &bracketed);
        /* The reading that got further is the one that was meant. */
        if (!expr && expr_error_offset(&bracketed) > expr_error_offset(err) + 1)
            *err = bracketed;
    }
    if (expr && expr->kind == EXPR_RECORD)
        ad_update(session->my, expr->record);
    else if (!expr || !show_value(session, expr, err))
        return fail_context(err, NO_ORIGIN, "cannot evaluate %s", text);
    return true;
}

static bool take_argument(Session *session, const Args *args, Error *err)
{
    switch (args->id) {
    case FLAG_MY_FILE:
        return (session->my = ad_read_file(session->arena, args->value, err));
    case FLAG_TARGET_FILE:
        return (session->target = ad_read_file(session->arena, args->value, err));
    case FLAG_QUIET:
        session->quiet = true;
        return true;
    case FLAG_DEBUG:
        session->debug = true;
        return true;
    default:
        return take_operand(session, args->value, err);
    }
}

/* So that "-1" and "-(a + b)" are not taken for flags. */
static bool next_is_negation(const Args *args)
{
    const char *word = *args->rest;
    return word && word[0] == '-' && word[1] != '-' && !ascii_is_alpha(word[1]);
}

static int run(Args *args)
{
    if (!*args->rest)
        args_refuse(args, "give an expression to evaluate");
    /* A mistaken flag exits from within args_next, and would strand a local one. */
    static Arena arena;
    Session session = {.arena = &arena, .my = ad_new(&arena, NULL)};
    Error err;
    bool fine = true;
    while (fine && *args->rest) {
        if (next_is_negation(args))
            fine = take_operand(&session, *args->rest++, &err);
        else if (args_next(args))
            fine = take_argument(&session, args, &err);
    }
    return fine ? 0 : complain_of(&err, 1);
}

const Command eval_command = {
    .name = "eval",
    .condor_name = "classad_eval",
    .summary = "Evaluate ClassAd expressions",
    .usage = "[OPTION...] {AD | ASSIGNMENT | EXPRESSION}...",
    .description =
        "Takes its arguments in order. An ad or an assignment is merged into the context ad, which "
        "starts empty. An expression is evaluated with that ad as MY, and its value is printed; "
        "the context is printed first whenever it has changed.\n\n"
        "Arguments are in the new ClassAd syntax, where a backslash in a string begins an escape. "
        "A FILE may be in any form that q or status prints, and only its first ad is read.",
    .examples = "plimsoll eval -quiet 'MemoryUsage = 2500; RequestMemory = 2048' "
                "'MemoryUsage > 1.1 * RequestMemory'\n"
                "plimsoll eval -quiet -file job.ad -target-file slot.ad Requirements "
                "TARGET.Requirements",
    .flags = {flags},
    .run = run,
};
