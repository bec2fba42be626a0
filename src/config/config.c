/* Reading knobs. */
#include "config/config.h"

#include "base/units.h"
#include "base/words.h"
#include "classad/eval.h"
#include "config/knobs.h"
#include "macro/expand.h"

Config *config_for_subsystem(const Config *config, const char *subsystem)
{
    Arena *arena = config->macros->arena;
    MacroSet *view = arena_copy(arena, config->macros, sizeof *view);
    view->prefixes[1] = arena_str(arena, str_from(subsystem));
    view->default_context = view;
    return arena_copy(arena, &(Config){view}, sizeof(Config));
}

/* The place of the first part of the text that somebody wrote; or nowhere. */
static MacroPlace first_written_place(const MacroText *text)
{
    VEC_EACH(piece, &text->pieces)
        if (piece->place.source)
            return piece->place;
    return (MacroPlace){0};
}

bool config_get(const Config *config, const char *knob, Setting *setting, Error *err)
{
    Arena *arena = config->macros->arena;
    const char *daemon = knob_daemon(str_from(knob));
    if (daemon && !str_is(config->macros->prefixes[1], daemon))
        config = config_for_subsystem(config, daemon);
    MacroScope scope = {.set = config->macros};
    const MacroAssignment *assignment = macro_find(&scope, str_from(knob));
    MacroText map = {.text = STR("")};
    if ((assignment || macro_is_defined(&scope, str_from(knob))) &&
        !macro_expand(&scope, str_from(knob), arena, &map, err))
        return false;

    Str trimmed = str_trim(map.text);
    if (trimmed.len < map.text.len) {
        size_t from = (size_t)(trimmed.ptr - map.text.ptr);
        map = macro_text_slice(arena, &map, from, from + trimmed.len);
        map.text = arena_str(arena, trimmed);
    }
    MacroPlace place = assignment ? assignment->place : first_written_place(&map);
    *setting = (Setting){.text = map.text,
                         .is_set = (assignment || place.source) && map.text.len,
                         .origin = macro_place_origin(place),
                         .map = map};
    return true;
}

bool config_is_set(const Config *config, const char *knob)
{
    const MacroAssignment *assignment =
        macro_find(&(MacroScope){.set = config->macros}, str_from(knob));
    return assignment && assignment->value.text.len;
}

/* As config_get, but a knob that was emptied has its default again. */
static bool get_or_default(const Config *config, const char *knob, Setting *setting, Error *err)
{
    if (!config_get(config, knob, setting, err))
        return false;
    const Knob *row = setting->text.len ? NULL : knob_find(str_from(knob));
    if (!row || !row->fallback)
        return true;
    if (!macro_expand_text(&(MacroScope){.set = config->macros},
                           &(MacroText){.text = str_from(row->fallback)}, config->macros->arena,
                           &setting->map, err))
        return false;
    setting->text = setting->map.text;
    return true;
}

/* Text that is not an expression gives ERROR. */
static Value evaluate(const Config *config, Str text)
{
    int64_t integer;
    if (str_to_int(text, &integer))
        return value_int(integer);
    Error ignored;
    const Expr *expr = expr_parse(config->macros->arena, text, &ignored);
    return expr ? expr_eval(&(Eval){.arena = config->macros->arena}, expr) : ERROR_VALUE;
}

static bool refuse(const Setting *setting, const char *knob, const char *wanted, Error *err)
{
    return fail_at(
        err, setting->origin, "%s must be %s, not '%s'%s", knob, wanted, setting->text.ptr,
        str_find_char(setting->text, '#') > 0 ? "; a comment needs a line of its own" : "");
}

bool config_bool(const Config *config, const char *knob, bool *value, Error *err)
{
    Setting setting;
    if (!get_or_default(config, knob, &setting, err))
        return false;
    return !setting.text.len || value_to_bool(evaluate(config, setting.text), value) ||
           refuse(&setting, knob, "true or false", err);
}

bool config_int(const Config *config, const char *knob, int64_t least, int64_t most, int64_t *value,
                Error *err)
{
    Setting setting;
    int64_t number;
    if (!get_or_default(config, knob, &setting, err))
        return false;
    if (!setting.text.len)
        return true;
    if (!value_to_int(evaluate(config, setting.text), &number))
        return refuse(&setting, knob, "a whole number", err);
    if (number < least || number > most)
        return refuse(&setting, knob,
                      arena_printf(config->macros->arena, "at %s %lld",
                                   number < least ? "least" : "most",
                                   (long long)(number < least ? least : most)),
                      err);
    *value = number;
    return true;
}

bool config_expr(const Config *config, const char *knob, const Expr **expr, Error *err)
{
    Setting setting;
    if (!config_get(config, knob, &setting, err))
        return false;
    if (!setting.text.len)
        return true;
    *expr = expr_parse(config->macros->arena, setting.text, err);
    return *expr || fail_context(err, setting.origin, "%s is not an expression", knob);
}

bool config_size(const Config *config, const char *knob, int64_t unit_bytes, int64_t *value,
                 Error *err)
{
    Setting setting;
    int64_t size;
    if (!get_or_default(config, knob, &setting, err))
        return false;
    if (!setting.text.len || size_parse(setting.text, unit_bytes, value))
        return true;
    if (!value_to_int(evaluate(config, setting.text), &size) || size < 0 ||
        size > INT64_MAX / unit_bytes)
        return refuse(&setting, knob, "a size", err);
    *value = size;
    return true;
}

bool config_choice(const Config *config, const char *knob, const char *const *choices, int *value,
                   Error *err)
{
    Setting setting;
    if (!get_or_default(config, knob, &setting, err))
        return false;
    if (!setting.text.len)
        return true;
    AUTO_BUF Buf wanted = {0};
    for (int i = 0; choices[i]; i++) {
        if (str_is(setting.text, choices[i])) {
            *value = i;
            return true;
        }
        buf_printf(&wanted, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return refuse(&setting, knob, buf_cstr(&wanted), err);
}

bool config_list(const Config *config, const char *knob, StrVec *items, Error *err)
{
    Setting setting;
    if (!config_get(config, knob, &setting, err))
        return false;
    *items = (StrVec){0};
    words_split_plain(config->macros->arena, setting.text, CONFIG_LIST_SEPARATORS, items);
    return true;
}

bool config_slot_attributes(const Config *config, StrVec *names, Error *err)
{
    StrVec more;
    if (!config_list(config, "STARTD_ATTRS", names, err) ||
        !config_list(config, "STARTD_EXPRS", &more, err))
        return false;
    VEC_EACH(name, &more)
        VEC_PUSH_IN(config->macros->arena, names, *name);
    return true;
}

StrVec config_names(const Config *config, const char *prefix)
{
    MacroSet *set = config->macros;
    Str daemon = set->prefixes[1];
    StrVec names = {0};
    AUTO_MAP Map listed = {.ignore_case = true};
    VEC_EACH(each, &set->assignments) {
        Str name = (*each)->name, scope, bare;
        if (*prefix && str_cut(name, '.', &scope, &bare) && str_equal_nocase(scope, daemon))
            name = bare;
        if ((*each)->previous || !str_starts_with_nocase(name, str_from(prefix)) ||
            map_get(&listed, name))
            continue;
        map_put(&listed, name, &listed);
        VEC_PUSH_IN(set->arena, &names, arena_str(set->arena, name));
    }
    return names;
}

bool config_pattern_matches(Str pattern, Str text, bool ignore_case, bool *matches, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Ad *ad = ad_new(&arena, NULL);
    ad_set_str(ad, "Pattern", pattern);
    ad_set_str(ad, "Text", text);
    ad_set_string(ad, "Options", ignore_case ? "i" : "");
    ad_set_text(ad, "Matches", "regexp(Pattern, Text, Options)");
    return value_to_bool(eval_attr(&(Eval){.arena = &arena, .my = ad}, NAME("Matches")), matches) ||
           fail(err, "'" STR_FMT "' is not a regular expression", STR_ARG(pattern));
}
