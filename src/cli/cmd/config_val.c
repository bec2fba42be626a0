#include "cli/args.h"
#include "cli/output.h"
#include "config/config.h"
#include "config/defaults.h"
#include "config/knobs.h"
#include "config/templates.h"
#include "config/vocabulary.h"
#include "macro/expand.h"
#include "sys/identity.h"

enum {
    FLAG_VERBOSE = 1,
    FLAG_RAW,
    FLAG_EXPANDED,
    FLAG_DEFAULT,
    FLAG_DUMP,
    FLAG_SUMMARY,
    FLAG_CONFIG,
    FLAG_MACRO,
    FLAG_SUBSYSTEM,
    FLAG_LOCAL_NAME,
    FLAG_ROOT_CONFIG,
    FLAG_DAEMON,
    FLAG_IGNORED,
    FLAG_COUNT,
};

static const Flag flags[] = {
    {FLAG_VERBOSE, "-v|erbose", NULL, "also show where each value came from"},
    {FLAG_RAW, "-r|aw", NULL, "do not expand macros"},
    {FLAG_EXPANDED, "-exp|anded", NULL, "expand macros under -dump and -summary"},
    {FLAG_DEFAULT, "-def|ault", NULL, "show defaults, whatever the config says"},
    {FLAG_DUMP, "-du|mp", NULL, "show every name, or those that match regular expressions"},
    {FLAG_SUMMARY, "-sum|mary", NULL, "show every name that the config sets"},
    {FLAG_CONFIG, "-con|fig", NULL, "list the files that were read"},
    {FLAG_MACRO, "-mac|ro", NULL, "expand the arguments as if they were values"},
    {FLAG_SUBSYSTEM, "-sub|system", "NAME", "let NAME.KNOB hide KNOB"},
    {FLAG_LOCAL_NAME, "-loc|al-name", "NAME", "the same, and before the subsystem"},
    {FLAG_ROOT_CONFIG, "-root|-config", "FILE", "read FILE instead of $CONDOR_CONFIG"},
    {FLAG_DAEMON, "-startd", NULL, "as -subsystem STARTD"},
    {FLAG_DAEMON, "-schedd", NULL, "as -subsystem SCHEDD"},
    {FLAG_DAEMON, "-master", NULL, NULL},
    {FLAG_DAEMON, "-collector", NULL, NULL},
    {FLAG_DAEMON, "-negotiator", NULL, NULL},
    {FLAG_IGNORED, "-ev|aluate", NULL, NULL},
    {FLAG_IGNORED, "-mix|edcase", NULL, NULL},
    {0},
};

typedef struct {
    bool given[FLAG_COUNT];
    ConfigOptions options;
    StrVec operands;
    Arena *arena;
    MacroScope scope;
} Query;

static void print_lines(const char *indent, Str text)
{
    AUTO_BUF Buf out = {0};
    for (bool more = true; more;) {
        Str line;
        more = str_cut(text, '\n', &line, &text);
        buf_add_cstr(&out, indent);
        buf_add(&out, line);
        buf_add_char(&out, '\n');
    }
    out_write_lines(stdout, &out);
}

static void print_setting(const Query *query, const char *lead, Str name, Str value)
{
    if (str_find_char(value, '\n') < 0) {
        print_lines(lead, str_from(arena_printf(query->arena, STR_FMT " = " STR_FMT, STR_ARG(name),
                                                STR_ARG(value))));
        return;
    }
    say("%s" STR_FMT " @=end", lead, STR_ARG(name));
    print_lines(*lead ? " #    " : "   ", value);
    say("%s@end", lead);
}

static void print_place(const char *label, MacroPlace place)
{
    AUTO_BUF Buf line = {0};
    Origin origin = macro_place_origin(place);
    buf_printf(&line, " # %s: %s", label, origin.file ? origin.file : "<Default>");
    if (origin.line)
        buf_printf(&line, ", line %d", origin.line);
    if (place.source && place.source->kind == SOURCE_TEMPLATE)
        buf_printf(&line, ", use %s+%d", place.source->name, place.line - 1);
    say("%s", buf_cstr(&line));
}

static bool get_value(Query *query, Str name, bool raw, Str *value, Error *err)
{
    MacroSet *set = query->scope.set;
    MacroAssignment *assignment = macro_find(&query->scope, name);
    MacroText expanded;
    AUTO_BUF Buf text = {0};
    if (!raw) {
        if (!macro_expand(&query->scope, name, query->arena, &expanded, err))
            return false;
        *value = expanded.text;
    } else if (!assignment) {
        default_find(set, name, value);
    } else {
        if (!macro_append_raw(&query->scope, assignment, &text, err))
            return false;
        *value = arena_str(query->arena, buf_str(&text));
    }
    return true;
}

static bool print_provenance(Query *query, Str name, Error *err)
{
    const MacroAssignment *assignment = macro_find(&query->scope, name);
    Str raw;
    if (!get_value(query, name, true, &raw, err))
        return false;
    print_place("at", assignment ? assignment->place : (MacroPlace){0});
    print_setting(query, " # raw: ", name, raw);
    while (assignment && (assignment = assignment->previous))
        print_place("earlier", assignment->place);
    say("%s", "");
    return true;
}

static bool print_named(Query *query, Str name, bool *missing, Error *err)
{
    Str value;
    if (!get_value(query, name, query->given[FLAG_RAW], &value, err))
        return false;
    if (value.len == 0) {
        say_aside("Not defined: %s", name.ptr);
        *missing = true;
    } else if (query->given[FLAG_VERBOSE]) {
        print_setting(query, "", name, value);
        return print_provenance(query, name, err);
    } else {
        print_lines("", value);
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return str_compare_nocase(*(const Str *)a, *(const Str *)b);
}

static StrVec all_names(const Query *query)
{
    StrVec names =
        query->given[FLAG_DEFAULT] ? (StrVec){0} : config_names(&(Config){query->scope.set}, "");
    if (!query->given[FLAG_SUMMARY]) {
        for (const Knob *knob = all_knobs; knob->name; knob++)
            if (!strchr(knob->name, '*'))
                VEC_PUSH_IN(query->arena, &names, str_from(knob->name));
        for (const Predefined *each = all_predefined; each->name; each++)
            VEC_PUSH_IN(query->arena, &names, str_from(each->name));
    }
    VEC_SORT(&names, compare_names);
    return names;
}

static bool dump_matching(Query *query, Str pattern, Error *err)
{
    if (pattern.len)
        say("# Parameters with names that match %s:", pattern.ptr);
    StrVec names = all_names(query);
    VEC_EACH(name, &names) {
        bool matches = true;
        Str value;
        if (pattern.len && !config_pattern_matches(pattern, *name, true, &matches, err))
            return false;
        if (!matches || (name > names.items && str_equal_nocase(name[-1], *name)))
            continue;
        if (!get_value(query, *name, !query->given[FLAG_EXPANDED], &value, err))
            return false;
        print_setting(query, "", *name, value);
        if (query->given[FLAG_VERBOSE] && !print_provenance(query, *name, err))
            return false;
    }
    return true;
}

static void print_files(const Query *query, const char *indent)
{
    VEC_EACH(source, &query->scope.set->sources)
        if ((*source)->kind != SOURCE_TEMPLATE)
            print_lines(indent, str_from((*source)->name));
}

static bool dump(Query *query, Error *err)
{
    say("# Configuration from machine: %s", host_name());
    say("%s", "");
    if (query->operands.count == 0 && !dump_matching(query, STR(""), err))
        return false;
    VEC_EACH(pattern, &query->operands)
        if (!dump_matching(query, *pattern, err))
            return false;
    say("# Contributing configuration file(s):");
    print_files(query, "#\t");
    return true;
}

static bool print_template(Str wanted, Error *err)
{
    Str category, name, body;
    str_cut(wanted, ':', &category, &name);
    category = str_trim(category);
    name = str_trim(name);
    if (!template_find(NULL, category, name, &body))
        return fail(err, "there is no template %s; try `use POLICY`, ROLE, FEATURE or SECURITY",
                    wanted.ptr);
    say("use %s %s", wanted.ptr, name.len ? "is" : "accepts");
    if (name.len)
        print_lines("\t", str_trim(body));
    KnownNames all = vocabulary_starting(VOCABULARY_TEMPLATES, category);
    for (size_t i = 0; i < all.count && !name.len; i++)
        if (!all.items[i].last_series)
            say("  %s", all.items[i].name + category.len + 1);
    return true;
}

static bool print_operands(Query *query, bool *missing, Error *err)
{
    VEC_EACH(operand, &query->operands) {
        AUTO_BUF Buf text = {0};
        if (query->given[FLAG_MACRO]) {
            if (!macro_append_text(&query->scope, *operand, &text, err))
                return false;
            print_lines("", buf_str(&text));
        } else if (str_is(*operand, "use") && operand < &VEC_LAST(&query->operands)) {
            if (!print_template(*++operand, err))
                return false;
        } else if (!print_named(query, *operand, missing, err)) {
            return false;
        }
    }
    return true;
}

static void read_arguments(Args *args, Query *query)
{
    while (args_next(args)) {
        query->given[args->id] = true;
        if (args->id == ARG_OPERAND)
            VEC_PUSH_IN(query->arena, &query->operands, str_from(args->value));
        else if (args->id == FLAG_SUBSYSTEM)
            query->options.subsystem = args->value;
        else if (args->id == FLAG_DAEMON)
            query->options.subsystem = args->word + strspn(args->word, "-");
        else if (args->id == FLAG_LOCAL_NAME)
            query->options.local_name = args->value;
        else if (args->id == FLAG_ROOT_CONFIG)
            query->options.root = args->value;
    }
    query->given[FLAG_DUMP] |= query->given[FLAG_SUMMARY];
    if (!query->operands.count && !query->given[FLAG_DUMP] && !query->given[FLAG_CONFIG])
        args_refuse(args, "name a knob, or give -dump");
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Query query = {.arena = &arena, .options.allow_commands = true};
    read_arguments(args, &query);

    Error err;
    Config *config = config_load(&arena, query.options, &err);
    if (!config)
        return complain_of(&err, 1);
    VEC_EACH(notice, &config->macros->notices) {
        if (notice->kind != NOTICE_WARNING)
            continue;
        error_set(&err, macro_place_origin(notice->place), 0, "warning: %s", notice->text.ptr);
        complain_of(&err, 0);
    }
    query.scope = (MacroScope){.set = config->macros, .bounded = query.given[FLAG_DEFAULT]};

    if (query.given[FLAG_CONFIG])
        print_files(&query, "\t");
    bool missing = false;
    bool printed =
        query.given[FLAG_DUMP] ? dump(&query, &err) : print_operands(&query, &missing, &err);
    return printed ? missing : complain_of(&err, 1);
}

const Command config_val_command = {
    .name = "config-val",
    .condor_name = "condor_config_val",
    .summary = "Show configuration values, and where they came from",
    .usage = "[OPTION...] KNOB...\n-dump [PATTERN...]\nuse CATEGORY[:NAME]",
    .description =
        "Prints each knob with its macros expanded, and exits 1 if one has no value.\n\n"
        "The config is $CONDOR_CONFIG, else $XDG_CONFIG_HOME/plimsoll/config, else the defaults. A "
        "variable named _CONDOR_KNOB overrides KNOB. This command reads the files as they are now; "
        "a running pool reads them again at `plimsoll reconfig`.",
    .examples = "plimsoll config-val MEMORY NUM_CPUS\n"
                "plimsoll config-val -v PREEMPT\n"
                "plimsoll config-val -dump SYSTEM_PERIODIC\n"
                "plimsoll config-val use POLICY:HOLD_IF_MEMORY_EXCEEDED",
    .flags = {flags},
    .run = run,
};
