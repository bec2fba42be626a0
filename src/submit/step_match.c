/* Requirements and Rank. To the user's own, each request adds a clause, as in HTCondor. */
#include "classad/print.h"
#include "submit/steps.h"

typedef struct {
    Draft *draft;
    const Expr *written; /* by the user and the site; may be NULL */
    Buf text;
} Clauses;

static Buf *next_clause(Clauses *clauses)
{
    if (clauses->text.len)
        buf_add(&clauses->text, STR(" && "));
    return &clauses->text;
}

static void add_written(Clauses *clauses, const Expr *expr)
{
    if (!expr)
        return;
    buf_add_char(next_clause(clauses), '(');
    expr_print(&clauses->text, expr, SYNTAX_STORED);
    buf_add_char(&clauses->text, ')');
    clauses->written = expr_joined(clauses->draft->arena, OP_AND, clauses->written, expr);
}

/* Whether the job has the request, as anything but a number of at most `free`. */
static bool asks_for(const Draft *draft, const Name *request, double free)
{
    const Expr *expr = ad_lookup(draft->ad, request);
    double amount;
    return expr &&
           !(expr->kind == EXPR_LITERAL && value_to_real(expr->value, &amount) && amount <= free);
}

static void add_platform(Clauses *clauses)
{
    const Name *systems[] = {NAME("OpSys"),     NAME("OpSysAndVer"),    NAME("OpSysLongName"),
                             NAME("OpSysName"), NAME("OpSysShortName"), NAME("OpSysLegacy")};
    bool names_system = false;
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        names_system |= expr_mentions(clauses->written, systems[i]);
    if (!expr_mentions(clauses->written, NAME("Arch")))
        buf_printf(next_clause(clauses), "(TARGET.Arch == \"%s\")",
                   draft_knob(clauses->draft, SITE_ARCH).ptr);
    if (!names_system)
        buf_printf(next_clause(clauses), "(TARGET.OpSys == \"%s\")",
                   draft_knob(clauses->draft, SITE_OPSYS).ptr);
}

static void add_resource(Clauses *clauses, const Name *request, double free)
{
    const Draft *draft = clauses->draft;
    Str resource = str_skip(request->text, strlen("Request"));
    if (!asks_for(draft, request, free) || expr_mentions(clauses->written, name_intern(resource)))
        return;
    const Expr *amount = ad_lookup(draft->ad, request);
    if (amount->kind == EXPR_LITERAL && amount->value.type == VALUE_STRING)
        buf_printf(next_clause(clauses), "regexp(%s,TARGET.%s)", request->text.ptr, resource.ptr);
    else if (name_equal(request, NAME("RequestGPUs")) && ad_has(draft->ad, "RequireGPUs"))
        buf_add(next_clause(clauses),
                STR("(countMatches(MY.RequireGPUs,TARGET.AvailableGPUs) >= RequestGPUs)"));
    else
        buf_printf(next_clause(clauses), "(TARGET.%s >= %s)", resource.ptr, request->text.ptr);
}

/* "request_Licences" and "+RequestLicences" ask for one; "+RequestedChroot" does not. */
static bool is_custom_request(const Given *given)
{
    Str name = given->attribute->text;
    return (!given->forced && !given->extended) ||
           (str_starts_with_nocase(name, STR("Request")) && name.len > strlen("Request") + 1 &&
            !str_starts_with_nocase(name, STR("Requested")) && !submit_command_find(name));
}

static void add_resources(Clauses *clauses)
{
    const Draft *draft = clauses->draft;
    if (asks_for(draft, NAME("RequestDisk"), 0))
        buf_add(next_clause(clauses), STR("(TARGET.Disk >= RequestDisk)"));
    else if (!ad_has(draft->ad, "RequestDisk"))
        buf_add(next_clause(clauses), STR("(TARGET.Disk >= DiskUsage)"));
    if (asks_for(draft, NAME("RequestMemory"), 1))
        buf_add(next_clause(clauses), STR("(TARGET.Memory >= RequestMemory)"));
    add_resource(clauses, NAME("RequestCpus"), 1);
    for (size_t id = submit_command_count; id < draft->givens.count; id++) {
        if (is_custom_request(&draft->givens.items[id]))
            add_resource(clauses, draft->givens.items[id].attribute, 0);
    }
    add_resource(clauses, NAME("RequestGPUs"), 0);
}

static void add_file_access(Clauses *clauses)
{
    static const char *const by_mode[] = {
        [TRANSFER_YES] = "(TARGET.HasFileTransfer)",
        [TRANSFER_NO] = "(TARGET.FileSystemDomain == MY.FileSystemDomain)",
        [TRANSFER_IF_NEEDED] =
            "((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))",
    };
    TransferMode mode = clauses->draft->facts.transfer;
    bool settled =
        (mode != TRANSFER_NO && expr_mentions(clauses->written, NAME("HasFileTransfer"))) ||
        (mode != TRANSFER_YES && expr_mentions(clauses->written, NAME("FileSystemDomain")));
    if (!settled && draft_has_slot(clauses->draft))
        buf_add_cstr(next_clause(clauses), by_mode[mode]);
}

void step_requirements(Draft *draft, size_t id)
{
    Clauses clauses = {.draft = draft};
    Str appended = draft_knob(draft, SITE_APPEND_REQ_VANILLA);
    if (!appended.len || draft->facts.universe != UNIVERSE_VANILLA)
        appended = draft_knob(draft, SITE_APPEND_REQUIREMENTS);
    add_written(&clauses, draft_expr(draft, id));
    add_written(&clauses, draft_parse(draft, id, appended));
    add_platform(&clauses);
    add_resources(&clauses);
    add_file_access(&clauses);
    draft_put_source(draft, draft_attribute(draft, id), buf_str(&clauses.text));
    buf_free(&clauses.text);
}

void step_rank(Draft *draft, size_t id)
{
    Str text = draft_text_or(draft, id, SITE_DEFAULT_RANK),
        appended = draft_knob(draft, SITE_APPEND_RANK);
    if (text.len && appended.len)
        text = str_from(arena_printf(draft->arena, "(%s) + (%s)", text.ptr, appended.ptr));
    draft_put_expr(draft, draft_attribute(draft, id),
                   draft_parse(draft, id, text.len ? text : appended));
}
