/* Which files make up a config, and in what order. */
#include "base/escape.h"
#include "config/config.h"
#include "config/defaults.h"
#include "config/knobs.h"
#include "config/templates.h"
#include "config/vocabulary.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Config *config;
    MacroSyntax syntax;
} Loader;

static Loader loader_new(Arena *arena, ConfigOptions options)
{
    MacroSet *set = ARENA_NEW(arena, MacroSet);
    set->arena = arena;
    set->prefixes[0] = arena_str(arena, str_from(options.local_name));
    set->prefixes[1] = arena_str(arena, str_from(options.subsystem ? options.subsystem : "TOOL"));
    set->version = options.version;
    set->find_default = default_find;
    set->default_context = set;
    return (Loader){arena_copy(arena, &(Config){set}, sizeof(Config)),
                    {.allow_commands = options.allow_commands,
                     .keep_going = options.keep_going,
                     .find_template = template_find,
                     .filter = options.filter,
                     .context = options.context}};
}

static int compare_strs(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

static MacroPlace place_of_knob(Config *config, const char *knob)
{
    const MacroAssignment *assignment =
        macro_find(&(MacroScope){.set = config->macros}, str_from(knob));
    return assignment ? macro_text_place(&assignment->value, 0) : (MacroPlace){0};
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A folder that is not there has no files. One that cannot be read may hold the whole policy. */
static bool list_folder(Loader *loader, const char *folder, StrVec *names, Error *err)
{
    MacroSet *set = loader->config->macros;
    MacroPlace place = place_of_knob(loader->config, "LOCAL_CONFIG_DIR");
    if (folder_list(set->arena, folder, names, err) || err->code == ENOENT ||
        err->code == ENOTDIR) {
        VEC_SORT(names, compare_strs);
        return true;
    }
    error_locate(err, macro_place_origin(place));
    if (loader->syntax.keep_going)
        macro_notice(set, NOTICE_UNREADABLE, place, arena_str(set->arena, str_from(err->message)));
    return loader->syntax.keep_going;
}

static bool read_folder(Loader *loader, const char *folder, Error *err)
{
    Config *config = loader->config;
    Setting exclude;
    if (!config_get(config, "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", &exclude, err))
        return false;
    StrVec names = {0};
    if (!list_folder(loader, folder, &names, err))
        return false;
    VEC_EACH(name, &names) {
        const char *path = path_join(config->macros->arena, folder, name->ptr);
        bool skipped = is_folder(path);
        if (!skipped && exclude.text.len &&
            !config_pattern_matches(exclude.text, *name, false, &skipped, err))
            return fail_context(err, exclude.origin, "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP");
        if (!skipped && !macro_include_file(config->macros, &loader->syntax, path,
                                            place_of_knob(config, "LOCAL_CONFIG_DIR"), err))
            return false;
    }
    return true;
}

/* Reads the folders, unless they are still those of `*done`. */
static bool read_local_folders(Loader *loader, Str *done, Error *err)
{
    Setting setting;
    StrVec folders;
    if (!config_get(loader->config, "LOCAL_CONFIG_DIR", &setting, err) ||
        !config_list(loader->config, "LOCAL_CONFIG_DIR", &folders, err))
        return false;
    if (str_equal(setting.text, *done))
        return true;
    *done = setting.text;
    VEC_EACH(folder, &folders)
        if (!read_folder(loader, folder->ptr, err))
            return false;
    return true;
}

static bool read_source(Loader *loader, Str name, MacroPlace asked, Error *err)
{
    if (str_ends_with(name, STR("|")))
        return macro_read_command(loader->config->macros, &loader->syntax,
                                  str_trim(str_slice(name, 0, name.len - 1)), asked, err);
    return macro_include_file(loader->config->macros, &loader->syntax, name.ptr, asked, err);
}

static bool list_local_files(Config *config, Str *text, StrVec *files, Error *err)
{
    Setting setting;
    if (!config_get(config, "LOCAL_CONFIG_FILE", &setting, err))
        return false;
    *text = setting.text;
    if (!str_ends_with(setting.text, STR("|")))
        return config_list(config, "LOCAL_CONFIG_FILE", files, err);
    *files = (StrVec){0};
    VEC_PUSH_IN(config->macros->arena, files, setting.text);
    return true;
}

static bool read_local_file(Loader *loader, Str name, Error *err)
{
    bool required = true;
    if (!config_bool(loader->config, "REQUIRE_LOCAL_CONFIG_FILE", &required, err))
        return false;
    bool missing = !str_ends_with(name, STR("|")) && access(name.ptr, R_OK) < 0;
    return (missing && !required) ||
           read_source(loader, name, place_of_knob(loader->config, "LOCAL_CONFIG_FILE"), err);
}

/* A file may change the list, and then the new list is followed, less what has been read. */
static bool read_local_files(Loader *loader, Error *err)
{
    enum { MAX_CHANGES = 100 };
    AUTO_MAP Map done = {0};
    Str followed, current;
    StrVec files, changed;
    if (!list_local_files(loader->config, &followed, &files, err))
        return false;
    for (size_t next = 0, changes = 0; next < files.count;) {
        Str *name = &files.items[next++];
        if (changes && map_get(&done, *name))
            continue;
        map_put(&done, *name, name);
        if (!read_local_file(loader, *name, err) ||
            !list_local_files(loader->config, &current, &changed, err))
            return false;
        if (str_equal(current, followed))
            continue;
        if (++changes > MAX_CHANGES)
            return fail(err, "LOCAL_CONFIG_FILE changes over %d times", MAX_CHANGES);
        followed = current;
        files = changed;
        next = 0;
    }
    return true;
}

static bool read_local(Loader *loader, Error *err)
{
    Str folders_done = {0};
    return loader->config->macros->assignments.count == 0 ||
           (read_local_folders(loader, &folders_done, err) && read_local_files(loader, err) &&
            read_local_folders(loader, &folders_done, err));
}

/* These tell a job where it runs. They are not settings, though they look it. */
static bool describes_job(Str setting)
{
    static const char *const starts[] = {
        "ANCESTOR_", "BIN=",       "CHIRP_CONFIG=", "INHERIT=",     "JOB_AD=",
        "JOB_IWD=",  "JOB_PIDS=",  "MACHINE_AD=",   "SCRATCH_DIR=", "PRIVATE_INHERIT=",
        "SLOT=",     "SLOT_NAME=", "Assigned",      "CREDS=",       "WRAPPER_ERROR_FILE=",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (str_starts_with(setting, str_from(starts[i])))
            return true;
    return false;
}

/* Each is "NAME=value". */
static StrVec environment_settings(Arena *arena)
{
    StrVec settings = {0};
    Str prefix = STR("_CONDOR_");
    for (char **variable = environ; *variable; variable++) {
        Str text = **variable == '_' ? str_from(*variable) : STR("");
        Str setting = str_skip(text, prefix.len);
        if (str_starts_with_nocase(text, prefix) && str_find_char(setting, '=') > 0 &&
            !describes_job(setting))
            VEC_PUSH_IN(arena, &settings, setting);
    }
    return settings;
}

const char *config_root_file(Arena *arena)
{
    const char *named = getenv("CONDOR_CONFIG"), *folder = getenv("XDG_CONFIG_HOME");
    if (named && *named)
        return strcmp(named, "ONLY_ENV") == 0 ? NULL : named;
    if (!folder || folder[0] != '/') {
        const char *home = getenv("HOME");
        if (!home)
            return NULL;
        folder = path_join(arena, home, ".config");
    }
    const char *path = path_join(arena, folder, "plimsoll/config");
    return access(path, F_OK) == 0 ? path : NULL;
}

Config *config_load(Arena *arena, ConfigOptions options, Error *err)
{
    Loader loader = loader_new(arena, options);
    const char *root = options.root ? options.root : config_root_file(arena);
    if (root &&
        !(read_source(&loader, str_from(root), (MacroPlace){0}, err) && read_local(&loader, err)))
        return NULL;
    StrVec settings = environment_settings(arena);
    VEC_EACH(setting, &settings) {
        Str name, value;
        str_cut(*setting, '=', &name, &value);
        macro_assign(loader.config->macros, name, value, "<Environment>");
    }
    return loader.config;
}

Config *config_load_files(Arena *arena, const char *const *paths, size_t count,
                          ConfigOptions options, Error *err)
{
    Loader loader = loader_new(arena, options);
    for (size_t i = 0; i < count; i++)
        if (!(is_folder(paths[i])
                  ? read_folder(&loader, paths[i], err)
                  : macro_read_file(loader.config->macros, &loader.syntax, paths[i], err)))
            return NULL;
    return read_local(&loader, err) ? loader.config : NULL;
}

Config *config_load_text(Arena *arena, const char *name, Str text, ConfigOptions options,
                         Error *err)
{
    Loader loader = loader_new(arena, options);
    bool loaded = macro_read_text(loader.config->macros, &loader.syntax, name, text, err) &&
                  read_local(&loader, err);
    return loaded ? loader.config : NULL;
}

/* A name that is no knob may be a macro that the policy uses. */
static bool bears_on_pool(Str setting)
{
    Str name, value, daemon, rest;
    str_cut(setting, '=', &name, &value);
    name = str_cut(name, '.', &daemon, &rest) ? rest : name;
    const Knob *knob = knob_find(name);
    return !str_starts_with_nocase(name, STR("DAGMAN_")) &&
           !str_ends_with_nocase(name, STR("_DEBUG")) &&
           (knob ? knob->help != NULL : !vocabulary_find(VOCABULARY_KNOBS, name));
}

const char *config_identity(Arena *arena)
{
    AUTO_BUF Buf identity = {0};
    const char *root = config_root_file(arena);
    AUTO_FREE char *resolved = root ? realpath(root, NULL) : NULL;
    escape_printable(&identity, str_from(resolved ? resolved : root ? root : "the defaults"));

    StrVec settings = environment_settings(arena);
    VEC_SORT(&settings, compare_strs);
    size_t count = 0;
    VEC_EACH(setting, &settings) {
        if (!bears_on_pool(*setting))
            continue;
        buf_add_cstr(&identity, count++ == 0 ? " with _CONDOR_" : ", _CONDOR_");
        escape_printable(&identity, *setting);
    }
    return arena_cstr(arena, buf_str(&identity));
}
