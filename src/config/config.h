/*
 * A loaded configuration. It lives in the arena that it was loaded into, and so does all that the
 * getters return. Knob names ignore case. As in HTCondor, an empty knob counts as having no value.
 */
#pragma once

#include "classad/expr.h"
#include "macro/read.h"

typedef struct {
    MacroSet *macros;
} Config;

#define CONFIG_LIST_SEPARATORS ", \t\r\n"

/* Zeroed options run no command, and stop at the first mistake. */
typedef struct {
    bool allow_commands;    /* `include command` and `LOCAL_CONFIG_FILE = CMD |` */
    bool keep_going;        /* mistakes become notices of the set */
    const char *root;       /* for config_load: stands in for $CONDOR_CONFIG */
    const char *subsystem;  /* with "STARTD", STARTD.X hides X */
    const char *local_name; /* likewise, and before the subsystem */
    const char *version;    /* as in MacroSet */

    /* As in MacroSyntax. */
    void (*filter)(void *context, const char *path, Str *text);
    void *context;
} ConfigOptions;

/* $CONDOR_CONFIG, else $XDG_CONFIG_HOME/plimsoll/config, else nothing; then _CONDOR_* variables. */
Config *config_load(Arena *arena, ConfigOptions options, Error *err);

/* These files or folders in order, then the local files that they name. The environment has no say.
 */
Config *config_load_files(Arena *arena, const char *const *paths, size_t count,
                          ConfigOptions options, Error *err);

/* `name` stands where a path would in messages. Empty text gives the defaults. */
Config *config_load_text(Arena *arena, const char *name, Str text, ConfigOptions options,
                         Error *err);

/*
 * Which config the environment names, without reading it: the absolute path (or "the defaults"),
 * then the _CONDOR_* settings that bear on a pool. It is one line, fit to compare and to show.
 */
const char *config_identity(Arena *arena);

/* The file that config_load starts from, or NULL. */
const char *config_root_file(Arena *arena);

/* The same config as seen by one daemon, for which "STARTD.X" hides "X". */
Config *config_for_subsystem(const Config *config, const char *subsystem);

typedef struct {
    Str text;      /* expanded and trimmed; ends in NUL; empty if there is no value */
    bool is_set;   /* somebody assigned it, or a macro that its default refers to */
    Origin origin; /* of the assignment in force */
    MacroText map; /* the same text: macro_text_origin(&map, offset) places any byte of it */
} Setting;

/* A knob that one of HTCondor's daemons reads is read as that daemon: STARTD.EXECUTE hides EXECUTE.
 */
bool config_get(const Config *config, const char *knob, Setting *setting, Error *err);

/* Whether somebody assigned it something other than nothing. */
bool config_is_set(const Config *config, const char *knob);

/*
 * Each evaluates the knob as a ClassAd expression, and fails with its place if it is of the wrong
 * type or out of bounds. An empty knob has its default; with none, `*value` is left alone.
 */
bool config_bool(const Config *config, const char *knob, bool *value, Error *err);
bool config_int(const Config *config, const char *knob, int64_t least, int64_t most, int64_t *value,
                Error *err);

/* A count of `unit_bytes` that is at least 0; "4 GB" is understood as well. */
bool config_size(const Config *config, const char *knob, int64_t unit_bytes, int64_t *value,
                 Error *err);

/* The knob as an expression to evaluate later. If it has no value, `*expr` is left alone. */
bool config_expr(const Config *config, const char *knob, const Expr **expr, Error *err);

/* The index of the knob's word in `choices`, which ends in NULL. */
bool config_choice(const Config *config, const char *knob, const char *const *choices, int *value,
                   Error *err);

/* The items of a list parted by commas or blanks. Each ends in NUL. */
bool config_list(const Config *config, const char *knob, StrVec *items, Error *err);

/* The knobs that STARTD_ATTRS and STARTD_EXPRS publish in a slot's ad. */
bool config_slot_attributes(const Config *config, StrVec *names, Error *err);

/* The assigned knobs whose names start with `prefix`, once each, in order. Each ends in NUL. */
StrVec config_names(const Config *config, const char *prefix);

/* Whether the regular expression matches within `text`. */
bool config_pattern_matches(Str pattern, Str text, bool ignore_case, bool *matches, Error *err);

/* Every assignment, source and notice. */
static inline MacroSet *config_macros(const Config *config)
{
    return config->macros;
}
