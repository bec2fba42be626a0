/* Knobs that hold a word, a list of words, a period or a path. */
#include "base/suggest.h"
#include "check/analyses/analyses.h"
#include "config/knobs.h"
#include "policy/rules.h"

#define DEMANDS "REQUIRED PREFERRED OPTIONAL NEVER YES NO TRUE FALSE"
#define METHODS                                                                                    \
    "FS FS_REMOTE SSL KERBEROS PASSWORD IDTOKENS IDTOKEN TOKEN TOKENS SCITOKENS SCITOKEN MUNGE "   \
    "NTSSPI CLAIMTOBE ANONYMOUS GSI"
#define MODES "Periodic WaitForExit OneShot OnDemand"

static const struct {
    const char *pattern;
    const char *words;
    bool by_initial; /* HTCondor reads only the first letter */
} choices[] = {
    {"SEC_*_AUTHENTICATION", DEMANDS, true},
    {"SEC_*_ENCRYPTION", DEMANDS, true},
    {"SEC_*_INTEGRITY", DEMANDS, true},
    {"SEC_*_NEGOTIATION", DEMANDS, true},
    {"SEC_*_AUTHENTICATION_METHODS", METHODS, false},
    {"SEC_*_CRYPTO_METHODS", "AES BLOWFISH 3DES TRIPLEDES", false},
    {"STARTD_CRON_*_MODE", MODES, false},
    {"SCHEDD_CRON_*_MODE", MODES, false},
    {"JOB_DEFAULT_NOTIFICATION", "Never Always Complete Error Start", false},
};

static Spot spot_of_part(Formula *setting, Str part)
{
    size_t start = (size_t)(part.ptr - setting->text.text.ptr);
    return spot_in(setting, start, start + part.len);
}

static bool is_among(Arena *arena, const char *words, bool by_initial, Suggestion *word)
{
    for (Str rest = str_from(words), each; str_next_token(&rest, " ", &each);) {
        if (by_initial ? ascii_upper(word->typed.ptr[0]) == each.ptr[0]
                       : str_equal_nocase(word->typed, each))
            return true;
        suggestion_offer(word, arena_cstr(arena, each));
    }
    return false;
}

static void check_choice(Checker *checker, Formula *setting, const char *words, bool by_initial)
{
    for (Str rest = setting->text.text, word;
         str_next_token(&rest, CONFIG_LIST_SEPARATORS, &word);) {
        Suggestion meant = {.typed = word};
        if (is_among(checker->arena, words, by_initial, &meant))
            continue;
        Spot spot = spot_of_part(setting, word);
        Finding *finding =
            report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                   "%s takes %s, and not " STR_FMT, setting->name, words, STR_ARG(word));
        if (meant.best)
            propose(checker, finding, spot, EDIT_LIKELY, "%s", meant.best);
    }
}

/* The master finds each daemon's program in the knob of its name. */
static void check_daemons(Checker *checker, Formula *list)
{
    static const char daemons[] =
        "MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD SHARED_PORT JOB_ROUTER DEFRAG GANGLIAD";
    for (Str rest = list->text.text, word; str_next_token(&rest, CONFIG_LIST_SEPARATORS, &word);) {
        Suggestion meant = {.typed = word};
        if (is_among(checker->arena, daemons, false, &meant) || !meant.best ||
            ascii_is_digit(word.ptr[word.len - 1]) || macro_find(&checker->scope, word) ||
            vocabulary_find_knob(word) || name_is_declared(checker, word))
            continue;
        Spot spot = spot_of_part(list, word);
        propose(checker,
                report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                       "there is no daemon " STR_FMT, STR_ARG(word)),
                spot, EDIT_LIKELY, "%s", meant.best);
    }
}

static void check_period(Checker *checker, Formula *setting, Str text)
{
    size_t digits = 0;
    while (digits < text.len && ascii_is_digit(text.ptr[digits]))
        digits++;
    if (digits == 0 || (digits < text.len && !strchr("smh", ascii_lower(text.ptr[digits]))))
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_part(setting, text),
               "%s is a whole number and perhaps s, m or h; it is not evaluated, so the job never "
               "runs",
               setting->name);
}

static void check_path(Checker *checker, Formula *setting, Str knob, Str text)
{
    bool is_program = knob_pattern_covers("*_EXECUTABLE", knob) || str_is(knob, "USER_JOB_WRAPPER");
    if (text.ptr[0] == '"' && !str_is(knob, "MOUNT_UNDER_SCRATCH"))
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_part(setting, text),
               "%s is a path, of which these quotes become a part", setting->name);
    else if (is_program && text.ptr[0] == '/' && str_find_char(text, ' ') > 0)
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_part(setting, text),
               "all of %s is taken for the program's path, blanks included", setting->name)
            ->advice = str_is(knob, "USER_JOB_WRAPPER") ? "a wrapper takes no arguments of its own"
                                                        : "arguments go in the _ARGS knob";
}

static void check_quotes(Checker *checker, Formula *setting, Str text)
{
    const char *last = NULL;
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '"' && (i == 0 || text.ptr[i - 1] != '\\'))
            last = last ? NULL : &text.ptr[i];
    if (last)
        report(checker, KIND_SYNTAX_ERROR, SEVERITY_WARNING, spot_of_part(setting, (Str){last, 1}),
               "this quote has no partner, and becomes part of %s", setting->name);
}

void check_knob_value(Checker *checker, Formula *setting, Str knob, KnownType type)
{
    Str text = str_trim(setting->text.text);
    if (text.len == 0 || setting->faulty || str_find(text, STR("UNDEFINED")) >= 0)
        return;
    check_quotes(checker, setting, text);
    if (str_is(knob, "DAEMON_LIST"))
        check_daemons(checker, setting);
    if (setting->text.flaws.count)
        return;
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (knob_pattern_covers(choices[i].pattern, knob) &&
            !str_starts_with_nocase(knob, STR("SEC_ENABLE_")))
            check_choice(checker, setting, choices[i].words, choices[i].by_initial);
    if (knob_pattern_covers("STARTD_CRON_*_PERIOD", knob) ||
        knob_pattern_covers("SCHEDD_CRON_*_PERIOD", knob))
        check_period(checker, setting, text);
    if (type == KNOWN_PATH || str_is(knob, "USER_JOB_WRAPPER"))
        check_path(checker, setting, knob, text);
    if (str_is(knob, "CGROUP_MEMORY_LIMIT_POLICY") && limit_policy_named(text) == LIMIT_UNSET)
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_part(setting, text),
               "%s is one of hard, custom and none", setting->name);
}
