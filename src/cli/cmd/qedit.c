#include "adio/reader.h"
#include "classad/catalogue.h"
#include "classad/lines.h"
#include "classad/ownership.h"
#include "classad/print.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "client/job_source.h"
#include "job/edit.h"
#include "listing/selection.h"

#include <inttypes.h>

enum {
    FLAG_ALL = 1,
    FLAG_CONSTRAINT,
    FLAG_OWNER,
    FLAG_JOB_IDS,
    FLAG_EDITS,
    FLAG_DRY_RUN,
    FLAG_FORWARD
};

static const Flag flags[] = {
    {FLAG_ALL, "-a|ll", NULL, "all jobs"},
    {FLAG_CONSTRAINT, "-c|onstraint", "EXPR", "only the jobs for which EXPR is true"},
    {FLAG_OWNER, "-o|wner", "USER", "only that user's jobs"},
    {FLAG_JOB_IDS, "-j|obids", "A,B", "only these jobs or clusters"},
    {FLAG_EDITS, "-ed|its:", "FILE", "take the edits from a file that holds an ad"},
    {FLAG_DRY_RUN, "-dr|y-run", NULL, "only say how many jobs would be edited"},
    {FLAG_FORWARD, "-f|orward"},
    {0},
};

typedef struct {
    Arena *arena;
    Selection who;
    Ad *edits;
    bool dry_run;
    bool is_cut_short; /* the service failed, perhaps after it had edited some jobs */
} Editing;

/* The attribute that a submit command such as request_memory sets, or NULL. */
static const AttrInfo *attribute_of_command(Str name)
{
    AUTO_BUF Buf joined = {0};
    for (Str rest = name, word; str_next_token(&rest, "_", &word);)
        buf_add(&joined, word);
    return catalogue_find(name) ? NULL : catalogue_find(buf_str(&joined));
}

static bool check_name(Str name, Error *err)
{
    if (!name_is_plain(name))
        return fail(
            err, "Update aborted, illegal attribute-name specified for attribute \"" STR_FMT "\".",
            STR_ARG(name));
    if (attr_setter(name) != SET_BY_USER)
        return fail(err, "Update of immutable attribute \"" STR_FMT "\" is not allowed.",
                    STR_ARG(name));
    const AttrInfo *meant = attribute_of_command(name);
    if (meant)
        return fail(err, STR_FMT " is a word of submit files, and means nothing in a job; edit %s",
                    STR_ARG(name), meant->name);
    const char *near = catalogue_find(name) ? NULL : catalogue_suggest(name, IN_JOB);
    if (near)
        complain("warning: " STR_FMT " is not a standard attribute; did you mean %s?",
                 STR_ARG(name), near);
    return true;
}

/* Reads 2GB, quoted or not, in the unit of an attribute that is a size. */
static bool parse_size_for(Str name, Str text, int64_t *size)
{
    const AttrInfo *info = catalogue_find(name);
    AttrUnit unit = info ? info->unit : UNIT_NONE;
    int64_t unit_bytes = unit == UNIT_MIB ? MIB : unit == UNIT_KIB ? KIB : unit == UNIT_BYTES;
    if (str_starts_with(text, STR("\"")) && str_ends_with(text, STR("\"")))
        text = str_slice(text, 1, text.len - 1);
    return unit_bytes && size_parse(text, unit_bytes, size);
}

/* A request that is no amount would leave the job idle for ever. */
static bool check_request(Arena *arena, Str name, const Expr *expr, Error *err)
{
    bool is_constant = expr->kind == EXPR_LITERAL ||
                       (expr->op == OP_MINUS && expr->children[0]->kind == EXPR_LITERAL);
    if (!is_constant || !str_starts_with_nocase(name, STR("Request")) || !catalogue_find(name) ||
        catalogue_find(name)->unit == UNIT_NONE || edit_asks_for_auto(name, expr))
        return true;
    double amount;
    return (value_to_real(expr_eval(&(Eval){.arena = arena}, expr), &amount) && amount >= 0) ||
           fail(err, "no slot can meet a " STR_FMT " of %s", STR_ARG(name), expr_text(arena, expr));
}

static bool add_edit(Editing *editing, Str name, Str value, Error *err)
{
    name = str_trim(name);
    if (!check_name(name, err))
        return false;
    int64_t size;
    const Expr *expr = parse_size_for(name, str_trim(value), &size)
                           ? expr_from_value(editing->arena, value_int(size))
                           : parse_argument(editing->arena, value, err);
    if (!expr || !check_request(editing->arena, name, expr, err))
        return fail_context(err, NO_ORIGIN, "Update aborted, illegal value for : " STR_FMT,
                            STR_ARG(name));
    ad_put_expr(editing->edits, name_intern(name), expr);
    return true;
}

static bool add_edits_from_file(Editing *editing, const char *path, Error *err)
{
    const Ad *ad = ad_read_file(editing->arena, path, err);
    if (!ad)
        return false;
    VEC_EACH(attr, &ad->attrs) {
        const Expr *expr = attr_expr(ad, attr);
        if (expr->kind == EXPR_LITERAL && expr->value.type == VALUE_ERROR)
            return fail_at(err, ((Origin){path}), "Update aborted, illegal value for : %s",
                           attr->name->text.ptr);
        if (!check_name(attr->name->text, err) ||
            !check_request(editing->arena, attr->name->text, expr, err))
            return false;
    }
    ad_update(editing->edits, ad);
    return true;
}

static bool names_jobs(const Selection *who)
{
    return who->ids.count || who->owners.count || who->constraint;
}

static bool take_operand(Editing *editing, Args *args, Error *err)
{
    JobId id;
    Str word = str_from(args->value), name, value;
    if (!names_jobs(&editing->who) || (!editing->edits->attrs.count && job_id_parse(word, &id))) {
        selection_add_word(&editing->who, args->value);
        return true;
    }
    if (!str_cut(word, '=', &name, &value))
        value = str_from(args_take(args));
    return add_edit(editing, name, value, err);
}

static void take_job_ids(Editing *editing, const Args *args)
{
    JobId id;
    for (Str rest = str_from(args->value), word; str_next_token(&rest, ", ", &word);) {
        if (!job_id_parse(word, &id))
            args_refuse(args, "'" STR_FMT "' is not a job or a cluster", STR_ARG(word));
        selection_add_id(&editing->who, id);
    }
}

static bool take_owner(Editing *editing, const char *owner, Error *err)
{
    Selection owned = {.arena = editing->arena};
    VEC_PUSH_IN(owned.arena, &owned.owners, str_from(owner));
    return selection_constrain(&editing->who, str_from(selection_names_text(&owned)), err);
}

static bool take_argument(Editing *editing, Args *args, Error *err)
{
    switch (args->id) {
    case ARG_OPERAND:
        return take_operand(editing, args, err);
    case FLAG_ALL:
        return selection_constrain(&editing->who, STR("true"), err);
    case FLAG_CONSTRAINT:
        return selection_constrain(&editing->who, str_from(args->value), err);
    case FLAG_OWNER:
        return take_owner(editing, args->value, err);
    case FLAG_EDITS:
        return add_edits_from_file(editing, args->value, err);
    case FLAG_JOB_IDS:
        take_job_ids(editing, args);
        break;
    case FLAG_DRY_RUN:
        editing->dry_run = true;
        break;
    case FLAG_FORWARD:
        break;
    default:
        pool_flags_take(args);
    }
    return true;
}

/* The first edit that sets a request to a bare word that is no standard attribute, or NULL. */
static const Attr *find_doubtful_request(const Ad *edits, const Ad *job)
{
    VEC_EACH(attr, &edits->attrs) {
        const Expr *value = attr_expr(edits, attr);
        if (str_starts_with_nocase(attr->name->text, STR("Request")) &&
            catalogue_find(attr->name->text) && value->kind == EXPR_ATTR &&
            value->scope != SCOPE_TARGET && !catalogue_find(value->name->text) &&
            !edit_asks_for_auto(attr->name->text, value) && !ad_lookup(edits, value->name) &&
            !(job && ad_lookup(job, value->name)))
            return attr;
    }
    return NULL;
}

/* Counts the jobs that match, and those whose request for memory the edit would lower. */
static bool look_ahead(const Editing *editing, int64_t *matched, int64_t *lowered, Error *err)
{
    const Ad *edits = editing->edits;
    int64_t new_mib = int_of(edits, NAME("RequestMemory"), INT64_MAX);
    bool is_doubtful = find_doubtful_request(edits, NULL);
    if (!editing->dry_run && new_mib == INT64_MAX && !is_doubtful)
        return true;
    JobQuery query = {.part = FROM_QUEUE_AND_PENDING, .only = selection_scope(&editing->who)};
    AUTO_JOB_SOURCE JobSource *source = job_source_open(query, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        if (!selection_matches(&editing->who, job))
            continue;
        const Attr *request = is_doubtful ? find_doubtful_request(edits, job) : NULL;
        if (request)
            return fail(err, "%s must be an amount, and job %s has no attribute %s",
                        request->name->text.ptr, job_id_text(job_id_of(job)).text,
                        attr_expr(edits, request)->name->text.ptr);
        ++*matched;
        *lowered += int_of(job, NAME("RequestMemory"), 0) > new_mib;
    }
    return false;
}

static bool send_edits(Editing *editing, int64_t *matched, Error *err)
{
    AUTO_BUF Buf edits = {0};
    ad_store(&edits, editing->edits);
    Change change = {.kind = CHANGE_EDIT, .edits = buf_str(&edits)};
    change_select(&change, &editing->who);
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    if (!client)
        return false;
    editing->is_cut_short = !client_change(client, &change, err);
    if (editing->is_cut_short)
        return false;
    pool_print_notes(client);
    pool_compare_config(client);
    *matched = client_reply(client)->changed;
    return true;
}

static bool edit(Editing *editing, Args *args, Error *err)
{
    while (args_next(args)) {
        if (!take_argument(editing, args, err))
            return false;
    }
    if (!names_jobs(&editing->who) || !editing->edits->attrs.count)
        args_refuse(args, "name the jobs, then at least one attribute and its value");

    int64_t matched = 0, lowered = 0;
    if (!look_ahead(editing, &matched, &lowered, err) ||
        (!editing->dry_run && !send_edits(editing, &matched, err)))
        return false;
    if (!matched)
        return fail(err, "no job in the queue matches " STR_FMT,
                    STR_ARG(selection_text(&editing->who)));
    VEC_EACH(attr, &editing->edits->attrs)
        say("%sSet attribute \"%s\" for %" PRId64 " matching jobs.", editing->dry_run ? "Can " : "",
            attr->name->text.ptr, matched);
    if (lowered)
        complain("warning: this lowers the RequestMemory of %" PRId64
                 " job(s); 'plimsoll release --memory' only raises it",
                 lowered);
    return true;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Editing editing = {&arena, .who.arena = &arena, .edits = ad_new(&arena, NULL)};
    Error err;
    if (edit(&editing, args, &err))
        return 0;
    AUTO_BUF Buf cause = {0};
    error_format(&cause, &err);
    say_aside("%s", buf_cstr(&cause));
    say_aside("Transaction failed.  %s",
              editing.is_cut_short ? "Some jobs may have been edited." : "No attributes were set.");
    return 1;
}

const Command qedit_command = {
    .name = "qedit",
    .condor_name = "condor_qedit",
    .summary = "Change attributes of jobs in the queue",
    .usage = "[OPTION...] CLUSTER[.PROC]...|USER NAME VALUE...\n"
             "[OPTION...] -constraint EXPR NAME=VALUE...",
    .description =
        "Sets each attribute in each job, or none at all. A value is a ClassAd expression, so a "
        "string needs its quotes; a size, such as RequestMemory or RequestDisk, may carry a unit, "
        "and RequestMemory may be auto. The words of submit files, such as request_memory, are "
        "refused, with the attribute that was meant.",
    .examples = "plimsoll qedit 12 RequestMemory 2GB\n"
                "plimsoll qedit -constraint 'JobStatus == 1' JobPrio=10 'Project=\"urgent\"'",
    .flags = {flags, pool_flags},
    .run = run,
};
