/*
 * Each job's ad is a chain: what its own steps wrote, over what is the same for all the jobs of its
 * queue statement, over the defaults. Its delta is where that chain differs from the cluster's ad.
 */
#include "submit/expand.h"

#include "base/job_id.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "submit/items.h"
#include "submit/steps.h"
#include "sys/path.h"

enum { MAX_CUSTOM_ATTRIBUTES = 100000, REHEARSED_JOBS = 1000 };

/* An attribute in which the statement's common part differs from the cluster's ad. */
typedef struct {
    const Name *name;
    Str line;
} Difference;

typedef struct {
    Draft draft;
    Arena cluster_arena, statement_arena, job_arena;
    Map others; /* from a name past the command table to its id */
    size_t assignments_seen;

    Ad *cluster;                       /* as text that is never parsed */
    const MacroAssignment *executable; /* as of the cluster's start */
    int32_t proc;

    Ad *common;
    Steps varied;
    VEC(Difference) differences;
    Buf delta, printed;
    int rehearsals_left;
} Expansion;

/*
 * Of two spellings of a command, its name wins over its alias, and that over its attribute.
 * "arguments2" and its like, which are written beside a value for older versions, win over all.
 */
static int spelling_rank(const SubmitCommand *command, Str name)
{
    if (str_ends_with(name, STR("2")))
        return 4;
    return !name.len ? 0 : str_is(name, command->name) ? 3 : str_is(name, command->alias) ? 2 : 1;
}

/* The entry that `name` gives a value to; NULL if it is only a variable. */
static Given *find_given(Expansion *expansion, Str name)
{
    Givens *givens = &expansion->draft.givens;
    const SubmitCommand *command = submit_command_find(name);
    const ExtendedCommand *extended =
        map_get(&expansion->draft.file->source.knobs->extended_commands, name);
    if (command) {
        Given *given = &givens->items[command - submit_commands];
        if (spelling_rank(command, name) < spelling_rank(command, given->name))
            return NULL;
        given->name = name;
        given->extended = extended;
        return given;
    }
    Str rest;
    bool forced = submit_names_attribute(name, &rest);
    if (!forced && !extended && !submit_names_resource(name, &rest))
        return NULL;
    size_t *id = map_get(&expansion->others, name);
    if (!id) {
        Arena *arena = expansion->draft.file->macros.arena;
        id = arena_copy(arena, &givens->count, sizeof *id);
        map_put(&expansion->others, name, id);
        Str attribute = forced ? rest
                        : extended
                            ? extended->name
                            : str_from(arena_printf(arena, "Request" STR_FMT, STR_ARG(rest)));
        VEC_PUSH_IN(arena, givens,
                    (Given){.name = name,
                            .attribute = name_intern(attribute),
                            .forced = forced,
                            .extended = extended});
    }
    return &givens->items[*id];
}

/* Brings the commands up to the statement, reading only what came since the one before. */
static void update_givens(Expansion *expansion)
{
    Draft *draft = &expansion->draft;
    for (; expansion->assignments_seen < draft->queue->bound; expansion->assignments_seen++) {
        MacroAssignment *assignment =
            draft->file->macros.assignments.items[expansion->assignments_seen];
        Given *given = find_given(expansion, assignment->name);
        if (given)
            given->assignment = assignment;
    }
    VEC_EACH(given, &draft->givens)
        given->live = NULL;
    for (size_t i = 0; i < draft->scope->live_count; i++) {
        Given *given = find_given(expansion, draft->scope->live[i].name);
        if (given)
            given->live = &draft->scope->live[i];
    }
}

static void begin_statement(Expansion *expansion, const Queue *queue, MacroScope *scope,
                            Arena *arena)
{
    Draft *draft = &expansion->draft;
    const SubmitFile *file = draft->file;
    draft->queue = queue;
    draft->scope = scope;
    draft->arena = arena;
    update_givens(expansion);

    draft->forced = ad_new(arena, NULL);
    VEC_EACH(given, &draft->givens) {
        if (given->forced && (given->assignment || given->live))
            ad_put(draft->forced, given->attribute, UNDEFINED_VALUE);
    }
    Ad *defaults = ad_new(arena, file->source.knobs->defaults);
    if (strcmp(file->source.path, "-") != 0)
        ad_set_string(defaults, "JobSubmitFile", file->source.path);
    expansion->common = ad_new(arena, defaults);
    draft->ad = ad_new(arena, defaults);
}

/* Does every step, and sorts them into those that hold for the whole statement and the rest. */
static bool draft_first_job(Expansion *expansion)
{
    Draft *draft = &expansion->draft;
    if (draft->givens.count > submit_command_count + MAX_CUSTOM_ATTRIBUTES)
        return fail_at(draft->err, ((Origin){draft->file->source.path}),
                       "a job has over %d attributes", MAX_CUSTOM_ATTRIBUTES);
    Steps steps = steps_plan(draft->arena, draft);
    unsigned varied_facts = 0;
    draft->is_first = true;
    expansion->varied = (Steps){0};
    VEC_EACH(step, &steps) {
        size_t written = draft->ad->attrs.count;
        draft->scope->varied = false;
        step->run(draft, step->id);
        if (draft->failed)
            return false;
        if (draft->scope->varied || (step->needs & varied_facts)) {
            varied_facts |= step->gives;
            VEC_PUSH_IN(draft->arena, &expansion->varied, *step);
            continue;
        }
        for (; written < draft->ad->attrs.count; written++)
            ad_put_attr(expansion->common, &draft->ad->attrs.items[written]);
    }
    return true;
}

static bool draft_next_job(Expansion *expansion)
{
    Draft *draft = &expansion->draft;
    arena_reset(&expansion->job_arena);
    draft->arena = &expansion->job_arena;
    draft->is_first = false;
    draft->ad = ad_new(draft->arena, expansion->common);
    VEC_EACH(step, &expansion->varied)
        step->run(draft, step->id);
    return !draft->failed;
}

/* Appends the attribute's line to the delta, unless the cluster's ad says the same. */
static void add_if_different(Expansion *expansion, const Ad *owner, const Attr *attr)
{
    Buf *delta = &expansion->delta;
    size_t line_start = delta->len;
    buf_add(delta, attr->name->text);
    buf_add(delta, STR(" = "));
    size_t value_start = delta->len;
    attr_print(delta, owner, attr, SYNTAX_STORED);

    const Attr *shared = ad_find_own(expansion->cluster, attr->name);
    buf_clear(&expansion->printed);
    if (shared)
        attr_print(&expansion->printed, expansion->cluster, shared, SYNTAX_STORED);
    if (str_equal(buf_str(&expansion->printed), str_skip(buf_str(delta), value_start)))
        delta->len = line_start;
    else
        buf_add_char(delta, '\n');
}

static void keep_difference(Expansion *expansion, const Name *name)
{
    Arena *arena = &expansion->statement_arena;
    if (expansion->delta.len)
        VEC_PUSH_IN(arena, &expansion->differences,
                    (Difference){name, arena_str(arena, buf_str(&expansion->delta))});
    buf_clear(&expansion->delta);
}

static void compare_common_part(Expansion *expansion)
{
    buf_clear(&expansion->delta);
    AD_EACH(each, expansion->common)
    {
        add_if_different(expansion, each.owner, each.attr);
        keep_difference(expansion, each.attr->name);
    }
    VEC_EACH(attr, &expansion->cluster->attrs) {
        if (!ad_find(expansion->common, attr->name, NULL))
            line_store_value(&expansion->delta, attr->name->text.ptr, UNDEFINED_VALUE);
        keep_difference(expansion, attr->name);
    }
}

/* Drafts the job again as a real submit would, and warns of what that would refuse. */
static void rehearse(Expansion *expansion)
{
    if (!expansion->rehearsals_left)
        return;
    expansion->rehearsals_left--;
    AUTO_ARENA Arena arena = {0};
    Draft *draft = &expansion->draft, before = *draft;
    ExpandOptions real = *draft->options;
    Error refusal;
    real.rigour = RIGOUR_REAL;
    draft->options = &real;
    draft->err = &refusal;
    draft->arena = &arena;
    draft->ad = ad_new(&arena, expansion->common->parent);
    const char *folder = draft->scope->folder;
    Steps steps = steps_plan(&arena, draft);
    VEC_EACH(step, &steps)
        step->run(draft, step->id);
    if (draft->failed) {
        expansion->rehearsals_left = 0;
        draft->sink->warn(draft->sink->context,
                          (Origin){refusal.file, refusal.line, refusal.column},
                          arena_printf(&arena, WOULD_REFUSE "%s", refusal.message));
    }
    draft->scope->folder = folder;
    draft->options = before.options;
    draft->err = before.err;
    draft->arena = before.arena;
    draft->ad = before.ad;
    draft->facts = before.facts;
    draft->failed = false;
}

static void emit_job(Expansion *expansion, const QueueCursor *cursor)
{
    const Draft *draft = &expansion->draft;
    rehearse(expansion);
    buf_clear(&expansion->delta);
    if (expansion->proc++ > 0) {
        VEC_EACH(difference, &expansion->differences) {
            if (!ad_find_own(draft->ad, difference->name))
                buf_add(&expansion->delta, difference->line);
        }
        VEC_EACH(attr, &draft->ad->attrs)
            add_if_different(expansion, draft->ad, attr);
    }
    if (draft->sink->item)
        draft->sink->item(draft->sink->context, cursor->queue, cursor->current);
    draft->sink->job(draft->sink->context, buf_str(&expansion->delta));
}

/* As in HTCondor, a statement begins a new cluster if the executable has been written anew. */
static bool continues_cluster(const Expansion *expansion, const MacroAssignment *executable)
{
    const MacroAssignment *before = expansion->executable;
    return expansion->cluster &&
           (before == executable || str_is(executable->name, "cmd") ||
            (before && str_equal(before->value.text, executable->value.text)));
}

static bool begin_cluster(Expansion *expansion, Error *err)
{
    Draft *draft = &expansion->draft;
    int32_t id;
    if (expansion->cluster && draft->options->single_cluster)
        return fail_at(err, macro_place_origin(draft->queue->place),
                       "queue: another executable needs another cluster");
    if (!draft->sink->next_cluster(draft->sink->context, &id, err))
        return false;
    draft->file->cluster = job_id_text((JobId){id, ANY_PROC});
    if (!draft_first_job(expansion))
        return false;

    buf_clear(&expansion->delta);
    ad_store_merged(&expansion->delta, draft->ad);
    draft->sink->cluster(draft->sink->context, id, buf_str(&expansion->delta));
    arena_reset(&expansion->cluster_arena);
    expansion->cluster = ad_load(&expansion->cluster_arena, buf_str(&expansion->delta), NULL);
    expansion->executable = draft->givens.items[CMD_EXECUTABLE].assignment;
    expansion->proc = 0;
    return true;
}

static bool expand_statement(Expansion *expansion, QueueCursor *cursor, Error *err)
{
    Draft *draft = &expansion->draft;
    arena_reset(&expansion->statement_arena);
    expansion->differences = (__typeof__(expansion->differences)){0};
    begin_statement(expansion, cursor->queue, &cursor->scope, &expansion->statement_arena);
    const char *doubt = queue_doubt(cursor, draft->arena);
    if (doubt && draft->sink->warn)
        draft->sink->warn(draft->sink->context, macro_place_origin(cursor->queue->place), doubt);

    bool continues = continues_cluster(expansion, draft->givens.items[CMD_EXECUTABLE].assignment);
    if (!queue_next(cursor, continues ? expansion->proc : 0))
        return true;
    if (!(continues ? draft_first_job(expansion) : begin_cluster(expansion, err)))
        return false;
    if (continues || cursor->job_count > 1)
        compare_common_part(expansion);
    for (emit_job(expansion, cursor); queue_next(cursor, expansion->proc);
         emit_job(expansion, cursor)) {
        if (!draft_next_job(expansion))
            return false;
    }
    return true;
}

static bool expansion_start(Expansion *expansion, SubmitFile *file, const ExpandOptions *options,
                            const SubmitSink *sink, Error *err)
{
    Arena *arena = file->macros.arena;
    *expansion = (Expansion){
        .draft =
            {
                .file = file,
                .options = options,
                .sink = sink,
                .folder = path_absolute(arena, ".", err),
                .probe = {.offline = options->rigour == RIGOUR_OFFLINE},
                .warned = {.arena = arena},
                .givens = {ARENA_ARRAY(arena, Given, submit_command_count), submit_command_count,
                           submit_command_count},
                .err = err,
            },
        .others = {.ignore_case = true, .arena = arena},
        .rehearsals_left = options->rigour == RIGOUR_DRY_RUN && sink->warn ? REHEARSED_JOBS : 0,
    };
    return expansion->draft.folder != NULL;
}

static void expansion_free(Expansion *expansion)
{
    probe_free(&expansion->draft.probe);
    buf_free(&expansion->draft.scratch);
    buf_free(&expansion->delta);
    buf_free(&expansion->printed);
    arena_free(&expansion->cluster_arena);
    arena_free(&expansion->statement_arena);
    arena_free(&expansion->job_arena);
}

/* All the items are counted first, so that too many jobs are refused before any is made. */
static bool open_queues(QueueCursor *cursors, SubmitFile *file, int64_t limit, Error *err)
{
    int64_t job_count = 0;
    for (size_t i = 0; i < file->queues.count; i++) {
        if (!queue_open(&cursors[i], file, &file->queues.items[i], err))
            return false;
        job_count += cursors[i].job_count;
        if (job_count > limit)
            return fail_at(err, macro_place_origin(file->queues.items[i].place),
                           "queue: this makes more than %lld jobs", (long long)limit);
        if (job_count > file->source.knobs->max_jobs)
            return fail_at(
                err, macro_place_origin(file->queues.items[i].place),
                "queue: this makes more than %lld jobs, which is MAX_JOBS_PER_SUBMISSION",
                (long long)file->source.knobs->max_jobs);
    }
    return true;
}

bool submit_expand(SubmitFile *file, const ExpandOptions *options, const SubmitSink *sink,
                   Error *err)
{
    Expansion expansion;
    QueueCursor *cursors = ARENA_ARRAY(file->macros.arena, QueueCursor, file->queues.count);
    int64_t limit = options->max_jobs ? MIN(options->max_jobs, QUEUE_MAX_JOBS) : QUEUE_MAX_JOBS;
    bool sound = expansion_start(&expansion, file, options, sink, err) &&
                 open_queues(cursors, file, limit, err);
    for (size_t i = 0; sound && i < file->queues.count; i++)
        sound = expand_statement(&expansion, &cursors[i], err);
    expansion_free(&expansion);
    return sound;
}

static Ad *draft_sample(SubmitFile *file, const Queue *queue, bool refuses, Error *err)
{
    Expansion expansion;
    MacroScope scope = queue_sample(file, queue);
    const ExpandOptions options = {.rigour = RIGOUR_OFFLINE, .refuses_offline = refuses};
    const SubmitSink silent = {0};
    bool sound = expansion_start(&expansion, file, &options, &silent, err);
    if (sound) {
        begin_statement(&expansion, queue, &scope, file->macros.arena);
        sound = draft_first_job(&expansion);
    }
    expansion_free(&expansion);
    return sound ? expansion.draft.ad : NULL;
}

Ad *submit_sample_job(SubmitFile *file, const Queue *queue, Error *err)
{
    return draft_sample(file, queue, false, err);
}

bool submit_would_refuse(SubmitFile *file, Error *cause)
{
    return !draft_sample(file, file->queues.items, true, cause);
}
