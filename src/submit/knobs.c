#include "submit/knobs.h"

#include "classad/lines.h"
#include "classad/ownership.h"

const char *const site_knob_names[SITE_KNOB_COUNT] = {
#define AS_NAME(name) #name,
    SUBMIT_KNOBS(AS_NAME)
#undef AS_NAME
};

/* Policies are written on the strength of these being defined from the start. */
static const char new_job[] = "MyType = \"Job\"\n"
                              "TargetType = \"Machine\"\n"
                              "JobSubmitMethod = 0\n"
                              "JobPrio = 0\n"
                              "Rank = 0.0\n"
                              "JobNotification = 0\n"
                              "LeaveJobInQueue = false\n"
                              "MinHosts = 1\n"
                              "MaxHosts = 1\n"
                              "CurrentHosts = 0\n"
                              "ExitStatus = 0\n"
                              "ExitBySignal = false\n"
                              "NumCkpts = 0\n"
                              "NumRestarts = 0\n"
                              "NumJobStarts = 0\n"
                              "NumJobCompletions = 0\n"
                              "NumSystemHolds = 0\n"
                              "RemoteWallClockTime = 0.0\n"
                              "RemoteUserCpu = 0.0\n"
                              "RemoteSysCpu = 0.0\n"
                              "CumulativeRemoteUserCpu = 0.0\n"
                              "CumulativeRemoteSysCpu = 0.0\n"
                              "CommittedTime = 0\n"
                              "CommittedSlotTime = 0\n"
                              "CumulativeSlotTime = 0\n"
                              "TotalSuspensions = 0\n"
                              "LastSuspensionTime = 0\n"
                              "CommittedSuspensionTime = 0\n"
                              "CumulativeSuspensionTime = 0\n";

static bool add_site_attributes(Ad *ad, const Config *config, const char *list, Error *err)
{
    StrVec names = {0};
    if (!config_list(config, list, &names, err))
        return false;
    VEC_EACH(each, &names) {
        Str name = str_skip(*each, each->ptr[0] == '+');
        if (str_starts_with_nocase(name, STR("MY.")))
            name = str_skip(name, strlen("MY."));
        Setting setting;
        if (!config_get(config, name.ptr, &setting, err))
            return false;
        if (setting.text.len && attr_setter(name) > SET_AT_SUBMIT)
            return fail_at(err, setting.origin, "%s names %s, which only the pool may set", list,
                           name.ptr);
        if (setting.text.len && !ad_set_parsed(ad, name.ptr, setting.text, err))
            return fail_context(err, setting.origin, "%s, which %s names", name.ptr, list);
    }
    return true;
}

static ExtendedCommand command_like(Str name, const Expr *sample)
{
    Value value = sample->kind == EXPR_LITERAL ? sample->value : UNDEFINED_VALUE;
    switch (value.type) {
    case VALUE_ERROR:
        return (ExtendedCommand){name, SUBMIT_EXPR, .is_forbidden = true, .type = "forbidden"};
    case VALUE_BOOL:
        return (ExtendedCommand){name, SUBMIT_BOOL, .type = "boolean"};
    case VALUE_INT:
        return (ExtendedCommand){name, SUBMIT_INT, .is_unsigned = value.integer >= 0,
                                 .type = value.integer < 0 ? "signed integer" : "unsigned integer"};
    case VALUE_STRING:
        if (str_find_char(value.string, ',') >= 0)
            return (ExtendedCommand){name, SUBMIT_LIST, .type = "stringlist"};
        if (str_starts_with_nocase(value.string, STR("file")))
            return (ExtendedCommand){name, SUBMIT_PATH, .type = "filename"};
        return (ExtendedCommand){name, SUBMIT_TEXT, .type = "string"};
    default:
        return (ExtendedCommand){name, SUBMIT_EXPR, .type = "expression"};
    }
}

/* Lines of "NAME = SAMPLE". A later one replaces an earlier, and `undefined` withdraws it. */
static bool add_extended_commands(Map *commands, const Config *config, Error *err)
{
    Setting setting;
    if (!config_get(config, "EXTENDED_SUBMIT_COMMANDS", &setting, err))
        return false;
    Arena *arena = commands->arena;
    Ad *samples = ad_new(arena, NULL);
    for (Str rest = setting.text, line, name, text; str_next_line(&rest, &line);) {
        line = str_trim(line);
        if (!line.len || line.ptr[0] == '#')
            continue;
        Origin origin = macro_text_origin(&setting.map, (size_t)(line.ptr - setting.text.ptr));
        bool has_value = str_cut(line, '=', &name, &text);
        name = arena_str(arena, str_trim(name));
        if (!has_value || !name_is_plain(name))
            return fail_at(err, origin, "EXTENDED_SUBMIT_COMMANDS: expected NAME = VALUE");
        if (attr_setter(name) > SET_AT_SUBMIT)
            return fail_at(err, origin, "EXTENDED_SUBMIT_COMMANDS: only the pool may set %s",
                           name.ptr);
        if (!ad_set_parsed(samples, name.ptr, text, err))
            return fail_context(err, origin, "EXTENDED_SUBMIT_COMMANDS: %s", name.ptr);
        ExtendedCommand command = command_like(name, ad_get_expr(samples, name.ptr));
        if (str_is(str_trim(text), "undefined"))
            map_remove(commands, name);
        else
            map_put(commands, name, arena_copy(arena, &command, sizeof command));
    }
    return true;
}

const SubmitKnobs *submit_knobs_load(Arena *arena, const Config *config, Error *err)
{
    SubmitKnobs *knobs = ARENA_NEW(arena, SubmitKnobs);
    for (size_t i = 0; i < SITE_KNOB_COUNT; i++) {
        if (!config_get(config, site_knob_names[i], &knobs->settings[i], err))
            return NULL;
    }
    Ad *defaults = ad_new(arena, NULL);
    ad_add_lines(defaults, str_from(new_job), SYNTAX_STORED);
    knobs->defaults = defaults;
    knobs->max_jobs = INT64_MAX;
    knobs->extended_commands = (Map){.ignore_case = true, .arena = arena};
    bool loaded =
        config_int(config, "MAX_JOBS_PER_SUBMISSION", 0, INT64_MAX, &knobs->max_jobs, err) &&
        config_int(config, "DEFAULT_JOB_MAX_RETRIES", 0, INT32_MAX, &knobs->max_retries, err) &&
        config_int(config, "CRED_MIN_TIME_LEFT", 0, INT32_MAX, &knobs->least_proxy_s, err) &&
        config_bool(config, "SUBMIT_ALLOW_GETENV", &knobs->allow_getenv, err) &&
        add_extended_commands(&knobs->extended_commands, config, err) &&
        add_site_attributes(defaults, config, "SUBMIT_EXPRS", err) &&
        add_site_attributes(defaults, config, "SUBMIT_ATTRS", err);
    return loaded ? knobs : NULL;
}

static int compare_commands(const void *left, const void *right)
{
    return str_compare_nocase(((const ExtendedCommand *)left)->name,
                              ((const ExtendedCommand *)right)->name);
}

void submit_knobs_describe_extended(Buf *out, const SubmitKnobs *knobs)
{
    AUTO_VEC VEC(ExtendedCommand) commands = {0};
    MAP_EACH(entry, &knobs->extended_commands)
        VEC_PUSH(&commands, *(const ExtendedCommand *)entry->value);
    VEC_SORT(&commands, compare_commands);
    buf_printf(out, "The config adds %s\n",
               commands.count ? "these submit commands:" : "no submit commands.");
    VEC_EACH(command, &commands)
        buf_printf(out, "  %-24s value is %s\n", command->name.ptr, command->type);
    Str help = knobs->settings[SITE_EXTENDED_SUBMIT_HELPFILE].text;
    if (help.len)
        buf_printf(out, "See %s\n", help.ptr);
}
