#include "engine/settings.h"

#include "base/words.h"
#include "classad/lines.h"
#include "config/rules.h"
#include "engine/codec.h"

/* These travel as they were written, and in this order. */
enum { KNOB_METER, KNOB_EXECUTE, KNOB_ENVIRONMENT, KNOB_THREADS, KNOB_NICE, KNOBS };

static const char *const knob_names[KNOBS] = {
    [KNOB_METER] = "PLIMSOLL_METER",
    [KNOB_EXECUTE] = "EXECUTE",
    [KNOB_ENVIRONMENT] = "STARTER_JOB_ENVIRONMENT",
    [KNOB_THREADS] = "STARTER_NUM_THREADS_ENV_VARS",
    [KNOB_NICE] = "JOB_RENICE_INCREMENT",
};

/* In double quotes it has the syntax of Environment, and otherwise that of Env. */
static bool read_environment(Arena *arena, Str text, StrVec *variables, Error *err)
{
    if (text.len >= 2 && text.ptr[0] == '"' && str_ends_with(text, STR("\"")))
        return words_split_quoted(arena, str_slice(text, 1, text.len - 1), variables, err);
    words_split_plain(arena, text, ENV_SEPARATORS, variables);
    return true;
}

static bool read_knob(RunSettings *settings, Arena *arena, int knob, Str text, Error *err)
{
    switch (knob) {
    case KNOB_METER:
        return !text.len || meter_choice_parse(text, &settings->meter) ||
               fail(err, "it must be auto, cgroup or procfs");
    case KNOB_EXECUTE:
        settings->execute = arena_cstr(arena, text);
        return !text.len || text.ptr[0] == '/' || fail(err, "it must be an absolute path");
    case KNOB_ENVIRONMENT:
        return read_environment(arena, text, &settings->environment, err);
    case KNOB_THREADS:
        words_split_plain(arena, text, ", \t", &settings->thread_variables);
        return true;
    default:
        settings->nice = text.len ? expr_parse(arena, arena_str(arena, text), err) : NULL;
        return settings->nice || !text.len;
    }
}

bool settings_encode(Buf *out, const Config *config, Str machine_ad, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const Rules *rules = config_rules(config, &arena, err);
    if (!rules)
        return false;
    AUTO_BUF Buf rules_text = {0};
    rules_write(&rules_text, rules);

    wire_put_int(out, ENGINE_FORMAT_VERSION);
    wire_put_str(out, buf_str(&rules_text));
    wire_put_str(out, machine_ad);
    RunSettings trial = {0};
    for (int knob = 0; knob < KNOBS; knob++) {
        Setting setting;
        if (!config_get(config, knob_names[knob], &setting, err))
            return false;
        if (!read_knob(&trial, &arena, knob, setting.text, err))
            return fail_context(err, setting.origin, "%s", knob_names[knob]);
        wire_put_str(out, setting.text);
    }
    return true;
}

bool settings_decode(RunSettings *settings, Arena *arena, Str bytes, Error *err)
{
    WireReader reader = {.rest = bytes};
    if (wire_get_int(&reader) != ENGINE_FORMAT_VERSION)
        return fail(err, "the pool's settings are from another version of plimsoll");
    *settings = (RunSettings){.rules = rules_read(arena, wire_get_str(&reader), err)};
    if (!settings->rules)
        return false;
    settings->machine = ad_load(arena, wire_get_str(&reader), NULL);
    for (int knob = 0; knob < KNOBS; knob++) {
        if (!read_knob(settings, arena, knob, wire_get_str(&reader), err))
            return false;
    }
    return !reader.broken || fail(err, "the pool's settings are damaged");
}
