#include "base/escape.h"
#include "classad/lines.h"
#include "classad/print.h"
#include "cli/lease_notes.h"
#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "cli/query.h"
#include "cli/workers.h"
#include "client/ad_file.h"
#include "engine/kinds.h"
#include "listing/slot_tables.h"

enum {
    FLAG_ADS = 1,
    FLAG_AVAILABLE,
    FLAG_CLAIMED,
    FLAG_GPUS,
    FLAG_STATE,
    FLAG_SERVER,
    FLAG_COMPACT,
    FLAG_SLOTS,
    FLAG_SORT,
    FLAG_TOTALS,
};

static const Flag flags[] = {
    {FLAG_ADS, "-ad|s:", "FILE", "read a file of ads in any form; - is standard input"},
    {FLAG_AVAILABLE, "-av|ailable", NULL, "unclaimed slots"},
    {FLAG_CLAIMED, "-cl|aimed", NULL, "slots that run jobs, with their users; also -run"},
    {FLAG_CLAIMED, "-r|un"},
    {FLAG_GPUS, "-gp|us", NULL, "slots that have GPUs"},
    {FLAG_STATE, "-state", NULL, "how long each slot has been in its state"},
    {FLAG_SERVER, "-se|rver", NULL, "each slot's resources"},
    {FLAG_COMPACT, "-com|pact", NULL, "a row for each machine"},
    {FLAG_SLOTS, "-sl|ots"},
    {FLAG_SLOTS, "-start|d"},
    {FLAG_SLOTS, "-any"},
    {FLAG_SLOTS, "-nat|ural:"},
    {FLAG_SORT, "-so|rt", "EXPR", "sort by EXPR; 'no' keeps the order of the file"},
    {FLAG_TOTALS, "-t|otals", NULL, "only the totals"},
    {0},
};

typedef struct {
    const char *file;
    SlotTable table;
    bool totals;
    bool unsorted;
    bool available;
    const Expr *names; /* true of the slots and machines that were named; or NULL */
} Options;

static void add_name(Options *options, Arena *arena, const char *name)
{
    Error err;
    const char *quoted = value_text(arena, value_string(str_from(name)));
    const char *test = arena_printf(arena, "Name == %s || Machine == %s", quoted, quoted);
    const Expr *named = parse_argument(arena, str_from(test), &err);
    if (!named)
        exit(complain_of(&err, 1));
    options->names = options->names ? expr_binary(arena, OP_OR, options->names, named) : named;
}

static void add_sort_key(Query *query, Options *options, const char *source)
{
    Error err;
    options->unsorted = str_is(str_from(source), "no");
    if (options->unsorted)
        return;
    SortKey key = {parse_argument(&query->arena, str_from(source), &err)};
    if (!key.expr)
        exit(complain_of(&err, 1));
    VEC_PUSH_IN(&query->arena, &query->listing.order, key);
}

static void read_arguments(Args *args, Query *query, Options *options)
{
    while (args_next(args)) {
        switch (args->id) {
        case ARG_OPERAND:
            add_name(options, &query->arena, args->value);
            break;
        case FLAG_ADS:
            options->file = args->value;
            break;
        case FLAG_AVAILABLE:
            options->available = true;
            break;
        case FLAG_CLAIMED:
            options->table = SLOT_TABLE_CLAIMED;
            break;
        case FLAG_GPUS:
            selection_require(&query->selection, "TotalGpus > 0 || Gpus > 0");
            break;
        case FLAG_STATE:
            options->table = SLOT_TABLE_STATE;
            break;
        case FLAG_SERVER:
            options->table = SLOT_TABLE_SERVER;
            break;
        case FLAG_COMPACT:
            options->table = SLOT_TABLE_COMPACT;
            break;
        case FLAG_SLOTS:
            break;
        case FLAG_SORT:
            add_sort_key(query, options, args->value);
            break;
        case FLAG_TOTALS:
            options->totals = true;
            break;
        default:
            query_take_flag(query, args);
        }
    }
    if (options->available && options->table == SLOT_TABLE_CLAIMED)
        args_refuse(args, "only one of -avail and -claimed may be given");
}

static void plan(Query *query, Options *options)
{
    Selection *selection = &query->selection;
    Listing *listing = &query->listing;
    if (options->available)
        selection_require(selection, "State == \"Unclaimed\" && Cpus > 0 && Memory > 0");
    if (options->table == SLOT_TABLE_CLAIMED)
        selection_require(selection, "State == \"Claimed\"");
    if (options->table == SLOT_TABLE_COMPACT)
        selection_require(selection, "DynamicSlot =!= true");
    if (options->names)
        selection_narrow(selection, options->names);
    if (!options->unsorted) {
        listing_order_by(listing, "Machine");
        listing_order_by(listing, "Name");
    }
    listing->measured_rows = SIZE_MAX;
    listing->bare_when_empty = true;
    if (query_has_layout(query))
        options->totals = false;
    else
        slot_table(&listing->layout, options->table == SLOT_TABLE_ALL && query->wide
                                         ? SLOT_TABLE_WIDE
                                         : options->table);
}

/* An engine that is elsewhere may be slow to answer, so it is asked from here and not by the
 * service. */
static bool ask_engine(Arena *arena, bool with_workers, Str *slots, Error *err)
{
    AUTO_BUF Buf nodes = {0};
    Ad *first = ad_new(arena, NULL);
    ad_take_lines(first, &(Str){slots->ptr, slots->len}, SYNTAX_STORED);
    const EngineKind *kind =
        engine_kind_find(engine_kinds, ad_get_string(first, "PlimsollEngine", ""));
    if (!kind || !kind->list_nodes)
        return true;
    if (!kind->list_nodes(&nodes, err))
        return false;
    if (with_workers)
        workers_add_ads(&nodes);
    *slots = arena_str(arena, buf_str(&nodes));
    return true;
}

static AdReader *ask_pool(Arena *arena, bool with_workers, Error *err)
{
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    if (!client || !client_slots(client, err))
        return NULL;
    Str slots = arena_str(arena, client_reply(client)->text);
    if (!ask_engine(arena, with_workers, &slots, err))
        return NULL;
    return ad_reader_from_text(slots, "the pool's slots");
}

static void describe_meter(Buf *out, const Ad *slot)
{
    Str meter = text_of(slot, NAME("PlimsollMeter"));
    if (!meter.len || out->len)
        return;
    buf_add_cstr(out, "\nMemory meter: ");
    escape_printable(out, meter);
    buf_add_cstr(out, " (");
    escape_printable(out, text_of(slot, NAME("PlimsollMeterReason")));
    buf_add_cstr(out, ")\n");
}

static bool show_slots(Query *query, const Options *options, AdReader *reader, Error *err)
{
    Listing *listing = &query->listing;
    SlotSums *sums = slot_sums_new(&query->arena, options->table);
    bool summed = !query->surroundings.no_summary;
    AUTO_BUF Buf meter = {0};
    LeaseNotes leases = {0};
    int64_t listed = 0;
    for (size_t read = 0; listed < query->limit;) {
        Ad *slot;
        if (!ad_file_next(reader, &read, &slot, err)) {
            lease_notes_finish(&leases, NULL);
            return false;
        }
        if (!slot)
            break;
        if (summed && !options->file) {
            describe_meter(&meter, slot);
            lease_notes_add(&leases, slot);
        }
        if (!selection_matches(&query->selection, slot))
            continue;
        listed++;
        if (summed)
            slot_sums_add(sums, slot);
        if (!options->totals)
            listing_add(listing, slot);
    }
    if (!summed || (listed && !options->totals))
        listing_finish(listing);
    slot_sums_write(sums, &listing->out);
    if (options->file) /* the pool's own slots have no benchmarks, by design */
        slot_sums_write_omissions(sums, &listing->out);
    lease_notes_finish(&leases, &meter);
    if (listed && !options->totals)
        buf_add(&listing->out, buf_str(&meter));
    if (summed && !options->file && !options->totals)
        workers_add_table(&listing->out);
    return true;
}

static int run(Args *args)
{
    AUTO_QUERY Query query;
    query_init(&query);
    query.listing.layout.of_slots = true;
    Options options = {0};
    read_arguments(args, &query, &options);
    plan(&query, &options);
    Error err;
    AUTO_AD_READER AdReader *reader =
        options.file ? ad_reader_open(options.file, AD_READ_FORWARDS, &err)
                     : ask_pool(&query.arena, query.surroundings.no_summary, &err);
    return reader && show_slots(&query, &options, reader, &err) ? 0 : complain_of(&err, 1);
}

const Command status_command = {
    .name = "status",
    .condor_name = "condor_status",
    .summary = "Show the pool's slots",
    .usage = "[OPTION...] [SLOT|MACHINE]...",
    .description =
        "Lists the slots of your pool, or a file of slot ads. The first slot holds what is free, "
        "and each running job has one of its own. Below the table it says which meter measures "
        "the memory of jobs, and why; what is leased and in use; and which jobs wait for what.",
    .examples = "plimsoll status\n"
                "plimsoll status -af:h Name Cpus Memory",
    .flags = {flags, query_flags, pool_flags},
    .run = run,
};
