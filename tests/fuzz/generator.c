#include "generator.h"

#include "base/alloc.h"
#include "classad/catalogue.h"
#include "config/knobs.h"
#include "submit/commands.h"

enum { DEEPEST = 4, MOST_STATEMENTS = 12 };

typedef struct {
    Str *choices;
    Buf *out;
} Generator;

static size_t choose(Generator *generator, size_t count)
{
    size_t choice = 0;
    for (size_t reach = 1; reach < count && generator->choices->len; reach <<= 8) {
        choice = choice << 8 | (unsigned char)generator->choices->ptr[0];
        *generator->choices = str_skip(*generator->choices, 1);
    }
    return choice % MAX(count, 1);
}

static void add(Generator *generator, const char *text)
{
    buf_add_cstr(generator->out, text);
}

#define ADD_ONE_OF(generator, ...)                                                                 \
    ({                                                                                             \
        static const char *const texts[] = {__VA_ARGS__};                                          \
        add(generator, texts[choose(generator, COUNT_OF(texts))]);                                 \
    })

/* Some are the names of counters, of commands, or close to those. */
static void add_macro_name(Generator *generator)
{
    ADD_ONE_OF(generator, "A", "B", "limit", "step", "row", "Process", "ProcId", "ItemIndex",
               "Item", "Cluster", "unset", "request_memory", "request_memry", "MEMORY",
               "MaxVacateTime", "HOUR", "MY.Tier", "arguments", "DOLLAR");
}

static void add_reference(Generator *generator)
{
    size_t form = choose(generator, 4);
    if (form == 3)
        ADD_ONE_OF(generator, "$INT(", "$REAL(", "$Fnx(", "$Fqp(", "$ENV(", "$EVAL(", "$$(");
    else
        add(generator, "$(");
    add_macro_name(generator);
    add(generator, form == 2 ? ":1)" : ")");
}

static void add_number(Generator *generator)
{
    ADD_ONE_OF(generator, "1", "0", "2", "5", "34", "102", "128", "1024", "1.5", "0.1", "-1",
               "3600", "2147483648", "9223372036854775807", "1e308", "1e-9");
}

static void add_attribute(Generator *generator)
{
    size_t count = 0;
    while (catalogue_at(count))
        count++;
    ADD_ONE_OF(generator, "", "", "MY.", "TARGET.");
    if (choose(generator, 2))
        add(generator, catalogue_at(choose(generator, count))->name);
    else
        ADD_ONE_OF(generator, "MemoryUsage", "RequestMemory", "Memory", "ResidentSetSize",
                   "JobStatus", "HoldReasonCode", "HoldReasonSubCode", "NumJobStarts", "NumHolds",
                   "ExitCode", "EnteredCurrentStatus", "time()", "Tier", "MemoryUsge");
}

static void add_expr(Generator *generator, int depth);

static void add_call(Generator *generator, int depth)
{
    size_t count = 0;
    while (function_at(count))
        count++;
    const Function *function = function_at(choose(generator, count));
    size_t arguments = (size_t)function->least_args + choose(generator, 2);
    buf_printf(generator->out, "%s(", function->name);
    for (size_t i = 0; i < arguments; i++) {
        add(generator, i ? ", " : "");
        add_expr(generator, depth + 1);
    }
    add(generator, ")");
}

static void add_expr(Generator *generator, int depth)
{
    /* Each E stands for an expression, and O for an operator. */
    static const char *const shapes[] = {"E O E",  "E O E",    "(E O E)", "E ? E : E",
                                         "!E",     "-(E)",     "{E, E}",  "ifThenElse(E, E, E)",
                                         "(E)[E]", "[a = E].a"};
    enum { LEAVES = 4 };
    size_t kind = choose(generator, depth < DEEPEST ? LEAVES + 1 + COUNT_OF(shapes) : LEAVES);
    if (kind == 0)
        add_number(generator);
    else if (kind == 1)
        add_attribute(generator);
    else if (kind == 2)
        add_reference(generator);
    else if (kind == 3)
        ADD_ONE_OF(generator, "true", "false", "undefined", "error", "\"\"", "\"a,b\"", "\"2GB\"");
    else if (kind == LEAVES)
        add_call(generator, depth);
    for (const char *c = kind > LEAVES ? shapes[kind - LEAVES - 1] : ""; *c; c++) {
        if (*c == 'E' && !ascii_is_word(c[1]))
            add_expr(generator, depth + 1);
        else if (*c == 'O')
            ADD_ONE_OF(generator, ">", "&&", "||", "*", "==", "<",
                       ">=", "<=", "!=", "=?=", "=!=", "+", "-", "/", "%", "?:", "&", "<<");
        else
            buf_add_char(generator->out, *c);
    }
}

static void add_size(Generator *generator)
{
    add_number(generator);
    ADD_ONE_OF(generator, "", "GB", " MB", "k", "T");
}

static void add_words(Generator *generator)
{
    if (choose(generator, 3) == 1)
        add_reference(generator);
    ADD_ONE_OF(generator, "a", "", "in.txt, data/", "/dev/null", "\"x 'y z'\"", "A=1;B=2", "true",
               "YES", "IF_NEEDED", "ON_EXIT_OR_EVICT", "vanilla", "local", "container", "SIGTERM",
               "auto", "hard", "custom", "\"a = b; c = d/\"", "\033[2J\xff");
}

static void add_command(Generator *generator)
{
    const SubmitCommand *command = &submit_commands[choose(generator, submit_command_count)];
    buf_printf(generator->out, "%s = ", command->name);
    SubmitKind kind = choose(generator, 8) == 7 ? SUBMIT_EXPR : command->kind;
    if (kind == SUBMIT_EXPR || kind == SUBMIT_BOOL || kind == SUBMIT_INT) {
        add_expr(generator, kind == SUBMIT_EXPR ? 0 : DEEPEST);
    } else if (kind == SUBMIT_MIB || kind == SUBMIT_KIB || kind == SUBMIT_STEPS) {
        add_size(generator);
        for (size_t steps = choose(generator, 3); steps > 0; steps--) {
            add(generator, ", ");
            add_size(generator);
        }
    } else {
        add_words(generator);
    }
}

static void add_macro(Generator *generator)
{
    add_macro_name(generator);
    add(generator, " = ");
    add_expr(generator, 1);
}

static void add_submit_statement(Generator *generator)
{
    size_t kind = choose(generator, 5);
    if (kind < 2) {
        add_command(generator);
    } else if (kind == 2) {
        add_macro(generator);
    } else {
        ADD_ONE_OF(generator, "request_memory", "periodic_hold", "periodic_release",
                   "periodic_remove", "on_exit_remove", "on_exit_hold", "requirements",
                   "retry_request_memory", "retry_until", "+Tier", "+MemoryUsage",
                   "request_Widgets");
        add(generator, " = ");
        add_expr(generator, 0);
    }
}

static void add_knob(Generator *generator)
{
    size_t count = 0;
    while (all_knobs[count].name)
        count++;
    const Knob *knob = &all_knobs[choose(generator, count)];
    if (str_starts_with(str_from(knob->name), STR("LOCAL_CONFIG")))
        return;
    for (const char *c = knob->name; *c; c++)
        buf_add_char(generator->out, (char)(*c == '*' ? 'a' : *c));
    add(generator, " = ");
    if (knob->type <= KNOB_PATH)
        add_words(generator);
    else
        add_expr(generator, knob->type == KNOB_EXPRESSION ? 0 : DEEPEST);
}

static void add_config_statement(Generator *generator)
{
    size_t kind = choose(generator, 5);
    if (kind == 0) {
        add_knob(generator);
    } else if (kind == 1) {
        add_macro(generator);
    } else if (kind == 2) {
        add(generator, "use POLICY : ");
        ADD_ONE_OF(generator, "PREEMPT_IF(A)", "WANT_HOLD_IF(B, 102, too much)", "DESKTOP",
                   "HOLD_IF_MEMORY_EXCEEDED", "LIMIT_JOB_RUNTIMES($(limit))");
    } else {
        ADD_ONE_OF(generator, "PREEMPT", "WANT_HOLD", "START", "SYSTEM_PERIODIC_HOLD",
                   "SYSTEM_PERIODIC_RELEASE", "SYSTEM_PERIODIC_REMOVE");
        add(generator, " = ");
        add_expr(generator, 0);
    }
}

static void add_statements(Generator *generator, void (*add_statement)(Generator *))
{
    for (size_t left = choose(generator, MOST_STATEMENTS); left > 0; left--) {
        bool is_conditional = choose(generator, 8) == 7;
        if (is_conditional)
            ADD_ONE_OF(generator, "if defined A\n", "if true\n", "if false\nelse\n");
        add_statement(generator);
        add(generator, is_conditional ? "\nendif\n" : "\n");
    }
}

void generate_config(Str *choices, Buf *out)
{
    add_statements(&(Generator){choices, out}, add_config_statement);
}

void generate_submit_file(Str *choices, Buf *out)
{
    Generator generator = {choices, out};
    add(&generator, "executable = /bin/true\n");
    for (size_t queues = 1 + choose(&generator, 2); queues > 0; queues--) {
        add_statements(&generator, add_submit_statement);
        ADD_ONE_OF(&generator, "queue\n", "queue 2\n", "queue 0\n", "queue A in (1 2GB x)\n",
                   "queue 2 step, row from (\n1, 2\n3\n)\n",
                   "queue request_memory in [1:] (1 2 3)\n", "queue from table (\nA,,B\n1,2,3\n)\n",
                   "queue limit from (\n$(unset)\n)\n");
    }
}
