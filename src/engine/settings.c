#include "engine/settings.h"

#include "base/words.h"
#include "classad/lines.h"
#include "config/rules.h"
#include "engine/codec.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <unistd.h>

/* These travel as they were written, and in this order. */
enum { KNOB_METER, KNOB_EXECUTE, KNOB_ENVIRONMENT, KNOB_THREADS, KNOB_NICE, KNOBS };

static const char *const knob_names[KNOBS] = {
    [KNOB_METER] = "PLIMSOLL_METER",
    [KNOB_EXECUTE] = "EXECUTE",
    [KNOB_ENVIRONMENT] = "STARTER_JOB_ENVIRONMENT",
    [KNOB_THREADS] = "STARTER_NUM_THREADS_ENV_VARS",
    [KNOB_NICE] = "JOB_RENICE_INCREMENT",
};

static const char *const text_names[RUN_TEXT_COUNT] = {
    [RUN_TEXT_SINGULARITY] = "SINGULARITY",
    [RUN_TEXT_BINDS] = "SINGULARITY_BIND_EXPR",
    [RUN_TEXT_TARGET_DIR] = "SINGULARITY_TARGET_DIR",
    [RUN_TEXT_CONTAINER_ARGUMENTS] = "SINGULARITY_EXTRA_ARGUMENTS",
    [RUN_TEXT_JAVA] = "JAVA",
    [RUN_TEXT_CLASS_PATH] = "JAVA_CLASSPATH_DEFAULT",
    [RUN_TEXT_JAVA_ARGUMENTS] = "JAVA_EXTRA_ARGUMENTS",
    [RUN_TEXT_PLUGINS] = "FILETRANSFER_PLUGINS",
    [RUN_TEXT_TOKEN_FOLDER] = "SEC_CREDENTIAL_DIRECTORY_OAUTH",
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

/* The folder of our condor_* links: as built, as installed, or on our own PATH. Or NULL. */
static const char *find_links(Arena *arena, const char *program_folder)
{
    Str rest =
        str_from(arena_printf(arena, "%s/condor:%s/libexec/plimsoll/condor:%s", program_folder,
                              path_folder(arena, program_folder), getenv("PATH") ?: ""));
    for (Str entry; str_next_token(&rest, ":", &entry);) {
        const char *folder = arena_cstr(arena, entry);
        if (folder[0] == '/' && path_is_same_file(path_join(arena, folder, "condor_q"), SPAWN_SELF))
            return folder;
    }
    return NULL;
}

static void put_pool_variables(Buf *out, Arena *arena, const Config *config)
{
    Error ignored; /* the job is then left with the system's PATH */
    const char *self = path_of_self(arena, &ignored);
    const char *folder = self ? path_folder(arena, self) : NULL;
    const char *links = folder ? find_links(arena, folder) : NULL;
    wire_put_str(out, str_from(arena_printf(arena, "PATH=%s%s" SYSTEM_PATH "%s%s", links ?: "",
                                            links ? ":" : "", folder ? ":" : "", folder ?: "")));

    const char *root = config_root_file(arena);
    if (root)
        wire_put_str(out, str_from(arena_printf(arena, "CONDOR_CONFIG=%s", root)));

    /* Not those that the config passed over, which tell of a job that the pool may be within. */
    const Str prefix = STR("_CONDOR_");
    for (char **variable = environ; *variable; variable++) {
        Str text = str_from(*variable), name, value;
        Setting setting;
        if (str_starts_with_nocase(text, prefix) &&
            str_cut(str_skip(text, prefix.len), '=', &name, &value) &&
            config_get(config, arena_cstr(arena, name), &setting, &ignored) && setting.origin.file)
            wire_put_str(out, text);
    }
}

/* They are one string, after an empty one that ends the pool's variables. */
static bool put_tool_knobs(Buf *out, const Config *config, Error *err)
{
    static const struct {
        const char *name;
        int64_t least;
    } numbers[] = {{"PLIMSOLL_URL_TRIES", 1},
                   {"PLIMSOLL_URL_STALL_TIME", 1},
                   {"MAX_FILE_TRANSFER_PLUGIN_LIFETIME", 1},
                   {"PLIMSOLL_IMAGE_DAYS", 0},
                   {"SEC_CREDENTIAL_REFRESH", 0}};
    AUTO_BUF Buf knobs = {0};
    for (int knob = 0; knob < RUN_TEXT_COUNT; knob++) {
        Setting setting;
        if (!config_get(config, text_names[knob], &setting, err))
            return false;
        wire_put_str(&knobs, setting.text);
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        int64_t number = 0;
        if (!config_int(config, numbers[i].name, numbers[i].least, INT32_MAX, &number, err))
            return false;
        wire_put_int(&knobs, number);
    }
    bool unpacks_images = true;
    if (!config_bool(config, "PLIMSOLL_UNPACK_IMAGES", &unpacks_images, err))
        return false;
    wire_put_int(&knobs, unpacks_images);
    wire_put_str(out, STR(""));
    wire_put_str(out, buf_str(&knobs));
    return true;
}

/* Settings that end without them give empty texts and zeros. */
static void take_tool_knobs(RunSettings *settings, Arena *arena, Str bytes)
{
    WireReader reader = {.rest = bytes};
    for (int knob = 0; knob < RUN_TEXT_COUNT; knob++)
        settings->texts[knob] = arena_cstr(arena, wire_get_str(&reader));
    settings->url_tries = wire_get_int(&reader);
    settings->url_stall_s = wire_get_int(&reader);
    settings->url_limit_s = wire_get_int(&reader);
    settings->image_days = wire_get_int(&reader);
    settings->renewal_s = wire_get_int(&reader);
    settings->unpacks_images = wire_get_int(&reader);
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
    put_pool_variables(out, &arena, config);
    return put_tool_knobs(out, config, err);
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
    for (Str variable; reader.rest.len && (variable = wire_get_str(&reader)).len;)
        VEC_PUSH_IN(arena, &settings->pool_variables, arena_str(arena, variable));
    take_tool_knobs(settings, arena, reader.rest.len ? wire_get_str(&reader) : STR(""));
    return !reader.broken || fail(err, "the pool's settings are damaged");
}
