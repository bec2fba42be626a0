#include "cli/query.h"

#include "cli/output.h"
#include "cli/pool_flags.h"

#include <unistd.h>

enum {
    FLAG_CONSTRAINT = 100,
    FLAG_LIMIT,
    FLAG_AUTOFORMAT,
    FLAG_FORMAT,
    FLAG_PRINT_FORMAT,
    FLAG_LONG,
    FLAG_JSON,
    FLAG_JSON_LINES,
    FLAG_XML,
    FLAG_ATTRIBUTES,
    FLAG_WIDE,
};

const Flag query_flags[] = {
    {FLAG_CONSTRAINT, "-c|onstraint", "EXPR", "only the ads for which EXPR is true"},
    {FLAG_LIMIT, "-lim|it", "N", "at most N ads"},
    {FLAG_AUTOFORMAT, "-af:", "EXPR...",
     "print these values; modifiers as in -af:jh are j job id, h headings, l labels, V quotes, "
     "r unevaluated, t tabs, ',' commas, n a line each, g a blank line between ads"},
    {FLAG_AUTOFORMAT, "-auto|format:", "EXPR..."},
    {FLAG_FORMAT, "-f|ormat", "FORMAT EXPR", "print a value as printf does; %v takes any type"},
    {FLAG_PRINT_FORMAT, "-pr|int-format", "FILE", "print the table that FILE describes"},
    {FLAG_LONG, "-l|ong:", NULL, "print whole ads; also -long:json, -long:xml and -long:new"},
    {FLAG_JSON, "-js|on", NULL, "print whole ads as a JSON list"},
    {FLAG_JSON_LINES, "-jsonl", NULL, "print whole ads as JSON, one a line"},
    {FLAG_XML, "-x|ml", NULL, "print whole ads as XML"},
    {FLAG_ATTRIBUTES, "-at|tributes", "A,B", "of whole ads, print only these attributes"},
    {FLAG_WIDE, "-w|ide:", NULL, "accepted, since rows are whole; -wide:N cuts them at N columns"},
    {0},
};

void query_init(Query *query)
{
    bool terminal = isatty(STDOUT_FILENO);
    *query = (Query){
        .selection.arena = &query->arena,
        .listing = {.layout = {.arena = &query->arena, .printable = terminal},
                    .write = out_write,
                    .prompt = terminal},
        .limit = INT64_MAX,
    };
}

static bool take_autoformat(Query *query, Args *args, Error *err)
{
    if (args->value[0] == '-')
        args_refuse(args, "%s needs an attribute or an expression, not %s", args->word,
                    args->value);
    VEC(const char *) sources = {0};
    for (const char *source = args->value; source; source = args_take_operand(args))
        VEC_PUSH_IN(&query->arena, &sources, source);
    query->surroundings = (Surroundings){.no_title = true, .no_summary = true};
    return layout_add_auto(&query->listing.layout, args->modifiers, sources.items, sources.count,
                           err);
}

static bool take_format(Query *query, Args *args, Error *err)
{
    ColumnSpec spec = {.format = args->value, .source = args_take(args)};
    query->surroundings = (Surroundings){.no_title = true, .no_summary = true};
    return layout_add(&query->listing.layout, spec, err);
}

static void show_whole(Query *query, AdFormat format)
{
    query->listing.whole = true;
    query->listing.format = format;
}

static void take_long(Query *query, const Args *args)
{
    static const char *const forms[] = {
        [AD_FORMAT_LONG] = "long", [AD_FORMAT_JSON] = "json", [AD_FORMAT_JSON_LINES] = "jsonl",
        [AD_FORMAT_XML] = "xml",   [AD_FORMAT_NEW] = "new",
    };
    query->listing.whole = true;
    if (!args->modifiers[0] || str_is(str_from(args->modifiers), "auto"))
        return;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (str_is(str_from(args->modifiers), forms[i])) {
            show_whole(query, (AdFormat)i);
            return;
        }
    }
    args_refuse(args, "the forms of -long are long, json, jsonl, xml and new");
}

void query_take_limit(Query *query, const Args *args)
{
    int64_t limit = args->value[0] == '-' ? 0 : args_int(args);
    query->limit = limit ? limit : INT64_MAX;
}

static void take_wide(Query *query, Args *args)
{
    args->value = args->modifiers;
    query->wide = !args->value[0];
    query->listing.layout.max_width = query->wide ? 0 : (size_t)args_int(args);
}

bool query_read_format(Query *query, const char *path, Error *err)
{
    query->has_print_format = true;
    return print_format_read(path, &query->listing, &query->selection, &query->surroundings, err);
}

static bool take_flag(Query *query, Args *args, Error *err)
{
    switch (args->id) {
    case FLAG_CONSTRAINT:
        return selection_constrain(&query->selection, str_from(args->value), err);
    case FLAG_AUTOFORMAT:
        return take_autoformat(query, args, err);
    case FLAG_FORMAT:
        return take_format(query, args, err);
    case FLAG_PRINT_FORMAT:
        return query_read_format(query, args->value, err);
    case FLAG_LIMIT:
        query_take_limit(query, args);
        break;
    case FLAG_LONG:
        take_long(query, args);
        break;
    case FLAG_JSON:
        show_whole(query, AD_FORMAT_JSON);
        break;
    case FLAG_JSON_LINES:
        show_whole(query, AD_FORMAT_JSON_LINES);
        break;
    case FLAG_XML:
        show_whole(query, AD_FORMAT_XML);
        break;
    case FLAG_ATTRIBUTES:
        listing_add_attributes(&query->listing, str_from(args->value));
        break;
    case FLAG_WIDE:
        take_wide(query, args);
        break;
    default:
        pool_flags_take(args);
    }
    return true;
}

void query_take_flag(Query *query, Args *args)
{
    Error err;
    if (!take_flag(query, args, &err))
        exit(complain_of(&err, 1));
}

bool query_has_layout(Query *query)
{
    Listing *listing = &query->listing;
    bool has_columns = listing->layout.columns.count > 0;
    if (query->surroundings.no_title && !listing->layout.headings)
        listing->layout.max_width = 0;
    if (listing->whole) {
        query->surroundings = (Surroundings){.no_title = true, .no_summary = true};
        listing_add_column_attributes(listing);
    }
    return listing->whole || has_columns || query->has_print_format;
}

void query_close(Query *query)
{
    listing_close(&query->listing);
    arena_free(&query->arena);
}
