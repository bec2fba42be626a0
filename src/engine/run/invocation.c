#include "engine/run/invocation.h"

#include "base/map.h"
#include "base/words.h"
#include "classad/eval.h"
#include "engine/run/match_macros.h"
#include "engine/run/scratch.h"

#include <unistd.h>

/* In the order of their first setting; a later one replaces the value. */
typedef struct {
    Arena *arena;
    VEC(const char **) settings;
    Map by_name; /* the same places */
} Variables;

bool job_words(const Ad *job, const char *quoted_name, const char *plain_name,
               const char *plain_separators, StrVec *words, Error *err)
{
    const char *quoted = ad_get_string(job, quoted_name, "");
    if (*quoted)
        return words_split_quoted(job->arena, str_from(quoted), words, err) ||
               fail_context(err, NO_ORIGIN, "%s", quoted_name);
    words_split_plain(job->arena, str_from(ad_get_string(job, plain_name, "")), plain_separators,
                      words);
    return true;
}

const char *const *words_as_array(Arena *arena, const StrVec *words)
{
    const char **array = ARENA_ARRAY(arena, const char *, words->count + 1);
    for (size_t i = 0; i < words->count; i++)
        array[i] = words->items[i].ptr;
    return array;
}

void words_add(Arena *arena, StrVec *words, ...)
{
    va_list more;
    va_start(more, words);
    for (const char *word; (word = va_arg(more, const char *));)
        VEC_PUSH_IN(arena, words, str_from(word));
    va_end(more);
}

static void name_scratch_in(const Surroundings *around, StrVec *words)
{
    const char *scratch = around->scratch ?: around->folder;
    VEC_EACH(word, words)
        *word = str_from(match_macros_name_scratch(around->job->arena, word->ptr, scratch));
}

const char *const *job_arguments(const Surroundings *around, const char *program, Error *err)
{
    const Ad *job = around->job;
    StrVec words = {0};
    VEC_PUSH_IN(job->arena, &words, str_from(program));
    if (!job_words(job, "Arguments", "Args", ARGS_SEPARATORS, &words, err))
        return NULL;
    name_scratch_in(around, &words);
    return words_as_array(job->arena, &words);
}

/* `setting` is borrowed, and ends in NUL. */
static void put(Variables *variables, Str setting)
{
    Str name, value;
    if (!str_cut(setting, '=', &name, &value))
        return;
    const char **place = map_get(&variables->by_name, name);
    if (!place) {
        place = ARENA_NEW(variables->arena, const char *);
        map_put(&variables->by_name, name, place);
        VEC_PUSH_IN(variables->arena, &variables->settings, place);
    }
    *place = setting.ptr;
}

static void put_all(Variables *variables, const StrVec *settings)
{
    VEC_EACH(setting, settings)
        put(variables, str_trim_left(*setting));
}

static const char *const *as_environment(const Variables *variables)
{
    StrVec settings = {0};
    VEC_EACH(place, &variables->settings)
        VEC_PUSH_IN(variables->arena, &settings, str_from(**place));
    return words_as_array(variables->arena, &settings);
}

const char *const *variables_settle(Arena *arena, const StrVec *settings)
{
    Variables variables = {.arena = arena, .by_name.arena = arena};
    put_all(&variables, settings);
    return as_environment(&variables);
}

static void set_parts(Variables *variables, const char *name, const char *value, const char *more)
{
    size_t length = strlen(name) + 1 + strlen(value) + strlen(more);
    char *setting = arena_alloc(variables->arena, length + 1);
    stpcpy(stpcpy(stpcpy(stpcpy(setting, name), "="), value), more);
    put(variables, (Str){setting, length});
}

static void set(Variables *variables, const char *name, const char *value)
{
    set_parts(variables, name, value, "");
}

static void set_thread_counts(Variables *variables, const Surroundings *around)
{
    AUTO_BUF Buf cpus = {0};
    buf_add_int(&cpus, MAX(1, ad_get_int(around->slot, "Cpus", 1)));
    VEC_EACH(name, &around->settings->thread_variables)
        set(variables, name->ptr, buf_cstr(&cpus));
}

/* "CUDA0,CUDA1" is "0,1" to the driver, while "GPU-3f2a" is a name that it knows. */
static void set_visible_gpus(Variables *variables, Str assigned)
{
    AUTO_BUF Buf devices = {0};
    for (Str device; str_next_token(&assigned, ", ", &device);) {
        while (!str_starts_with(device, STR("GPU-")) && !str_starts_with(device, STR("MIG-")) &&
               device.len > 1 && ascii_is_alpha(device.ptr[0]))
            device = str_skip(device, 1);
        buf_printf(&devices, "%s" STR_FMT, devices.len ? "," : "", STR_ARG(device));
    }
    /* As in HTCondor, a job with no GPU is shown one that does not exist. */
    const char *visible = devices.len ? buf_cstr(&devices) : "10000";
    set(variables, "CUDA_VISIBLE_DEVICES", visible);
    set(variables, "GPU_DEVICE_ORDINAL", visible);
    set(variables, "NVIDIA_VISIBLE_DEVICES", devices.len ? visible : "none");
}

static void set_assigned_resources(Variables *variables, const Ad *slot)
{
    VEC_EACH(attr, &slot->attrs) {
        const char *name = attr->name->text.ptr;
        if (str_starts_with_nocase(attr->name->text, STR("Assigned")))
            set(variables, arena_printf(variables->arena, "_CONDOR_%s", name),
                ad_get_string(slot, name, ""));
    }
}

static void set_slot_variables(Variables *variables, const Surroundings *around)
{
    static const char *const temporary[] = {"TMPDIR", "TMP", "TEMP", "APPTAINER_CACHEDIR",
                                            "SINGULARITY_CACHEDIR"};
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        set(variables, temporary[i], around->temporary);
    set(variables, "_CONDOR_SCRATCH_DIR", around->scratch);
    set_parts(variables, "_CONDOR_JOB_AD", around->scratch, "/" JOB_AD_FILE);
    set_parts(variables, "_CONDOR_MACHINE_AD", around->scratch, "/" MACHINE_AD_FILE);
    set(variables, "_CONDOR_JOB_IWD", around->folder);
    set(variables, "BATCH_SYSTEM", "HTCondor");

    Str slot_name, host;
    str_cut(str_from(ad_get_string(around->slot, "Name", "")), '@', &slot_name, &host);
    set(variables, "_CONDOR_SLOT", arena_cstr(variables->arena, slot_name));
    set_assigned_resources(variables, around->slot);
}

const char *const *job_environment(const Surroundings *around, Error *err)
{
    Arena *arena = around->job->arena;
    StrVec own = {0};
    if (!job_words(around->job, "Environment", "Env", ENV_SEPARATORS, &own, err))
        return NULL;
    name_scratch_in(around, &own);

    /* From the weakest to the strongest. */
    Variables variables = {.arena = arena, .by_name.arena = arena};
    bool has_gpus = ad_find_own(around->slot, NAME("AssignedGPUs"));
    if (around->scratch) {
        set_thread_counts(&variables, around);
        set_visible_gpus(&variables, STR(""));
    }
    if (around->home) {
        set(&variables, "PLIMSOLL_HOME", around->home);
        put_all(&variables, &around->settings->pool_variables);
    }
    put_all(&variables, &around->settings->environment);
    put_all(&variables, &own);
    if (map_get(&variables.by_name, STR("PWD")))
        set(&variables, "PWD", around->folder);
    if (has_gpus)
        set_visible_gpus(&variables, str_from(ad_get_string(around->slot, "AssignedGPUs", "")));
    if (around->scratch)
        set_slot_variables(&variables, around);
    put_all(&variables, around->from_host);
    put_all(&variables, around->credentials);
    return as_environment(&variables);
}

void inherit_variables(Arena *arena, const char *const *prefixes, StrVec *variables)
{
    for (char **setting = environ; *setting; setting++) {
        for (const char *const *prefix = prefixes; *prefix; prefix++) {
            if (str_starts_with_nocase(str_from(*setting), str_from(*prefix)))
                VEC_PUSH_IN(arena, variables, str_from(*setting));
        }
    }
}
