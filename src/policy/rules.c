#include "policy/rules.h"

#include "base/suggest.h"
#include "classad/eval.h"
#include "classad/print.h"

const char *const startd_knobs[STARTD_KNOB_COUNT] = {
    [STARTD_START] = "START",
    [STARTD_WANT_SUSPEND] = "WANT_SUSPEND",
    [STARTD_SUSPEND] = "SUSPEND",
    [STARTD_CONTINUE] = "CONTINUE",
    [STARTD_PREEMPT] = "PREEMPT",
    [STARTD_WANT_HOLD] = "WANT_HOLD",
    [STARTD_WANT_VACATE] = "WANT_VACATE",
    [STARTD_KILL] = "KILL",
    [STARTD_RETIREMENT_TIME] = "MaxJobRetirementTime",
    [STARTD_VACATE_TIME] = "MachineMaxVacateTime",
};

const char *const system_knobs[PERIODIC_KIND_COUNT] = {
    [PERIODIC_VACATE] = "SYSTEM_PERIODIC_VACATE",
    [PERIODIC_HOLD] = "SYSTEM_PERIODIC_HOLD",
    [PERIODIC_RELEASE] = "SYSTEM_PERIODIC_RELEASE",
    [PERIODIC_REMOVE] = "SYSTEM_PERIODIC_REMOVE",
};

/* Older HTCondors let a job under "soft" swap; nothing here swaps, so the slot is its limit. */
LimitPolicy limit_policy_named(Str word)
{
    return str_is(word, "hard") || str_is(word, "soft") ? LIMIT_HARD
           : str_is(word, "custom")                     ? LIMIT_CUSTOM
           : str_is(word, "none")                       ? LIMIT_NONE
                                                        : LIMIT_UNSET;
}

const ReasonCode rule_hold_codes[] = {REASON_JOB_POLICY,       REASON_STARTD_HELD,
                                      REASON_SYSTEM_POLICY,    REASON_JOB_DURATION,
                                      REASON_EXECUTE_DURATION, REASON_NONE};

#define LIST_SEPARATORS ", \t\r\n"

/* After the first failure every knob reads as unset, so that only the end need check. */
typedef struct {
    Rules *rules;
    Arena *arena;
    KnobLookup *lookup;
    const void *context;
    Error *err;
    bool failed;
    size_t text_bytes;
} Loader;

#define REFUSE(loader, origin, ...)                                                                \
    (error_set((loader)->err, origin, 0, __VA_ARGS__), (loader)->failed = true)

/* The text is empty if the knob is not set. */
static RuleKnob read_knob(Loader *loader, const char *name)
{
    RuleKnob knob = {.name = name};
    Str text = {0};
    Origin origin = {0};
    loader->failed = loader->failed || !loader->lookup(loader->context, name, loader->arena, &text,
                                                       &origin, loader->err);
    loader->text_bytes += text.len;
    if (!loader->failed && loader->text_bytes > EXPR_MAX_BYTES)
        REFUSE(loader, origin, "with %s, the policy is longer than %d MB", name,
               EXPR_MAX_BYTES >> 20);
    if (loader->failed || !str_trim(text).len)
        return knob;

    knob.text = arena_str(loader->arena, str_trim(text));
    knob.origin = origin;
    if (origin.file)
        knob.origin.file = arena_cstr(loader->arena, str_from(origin.file));
    VEC_PUSH_IN(loader->arena, &loader->rules->knobs, knob);
    return knob;
}

static Rule read_expression(Loader *loader, const char *name)
{
    RuleKnob knob = read_knob(loader, name);
    Rule rule = {.name = name, .origin = knob.origin};
    Error fault;
    if (knob.text.len && !(rule.when = expr_parse(loader->arena, knob.text, &fault)))
        REFUSE(loader, knob.origin, "%s is not an expression: %s", name, fault.message);
    return rule;
}

static const char *joined(Loader *loader, const char *name, const char *suffix)
{
    return arena_printf(loader->arena, "%s_%s", name, suffix);
}

/* As in HTCondor, a rule acts without its reason or subcode if that does not parse. */
static const Expr *read_detail(Loader *loader, const char *rule, const char *suffix)
{
    Str text = read_knob(loader, joined(loader, rule, suffix)).text;
    Error ignored;
    return text.len ? expr_parse(loader->arena, text, &ignored) : NULL;
}

static Rule read_rule(Loader *loader, const char *name)
{
    Rule rule = read_expression(loader, name);
    if (rule.when) {
        rule.text = expr_text(loader->arena, rule.when);
        rule.reason = read_detail(loader, name, "REASON");
        rule.subcode = read_detail(loader, name, "SUBCODE");
    }
    return rule;
}

static int64_t read_number(Loader *loader, const char *name, int64_t fallback)
{
    Rule setting = read_expression(loader, name);
    Eval eval = {.arena = loader->arena};
    int64_t number = fallback;
    if (setting.when && !value_to_int(expr_eval(&eval, setting.when), &number))
        REFUSE(loader, setting.origin, "%s must be a number, true or false", name);
    return number;
}

static void add_if_set(Loader *loader, RuleList *list, Rule rule)
{
    if (rule.when)
        VEC_PUSH_IN(loader->arena, list, rule);
}

/* The rules FAMILY_X, for each X in FAMILY_NAMES. */
static void read_named_rules(Loader *loader, const char *family, RuleList *list)
{
    Str rest = read_knob(loader, joined(loader, family, "NAMES")).text, tag;
    while (str_next_token(&rest, LIST_SEPARATORS, &tag))
        if (!str_is(tag, "NAMES"))
            add_if_set(loader, list,
                       read_rule(loader, joined(loader, family, arena_cstr(loader->arena, tag))));
}

static bool is_constant(const Rule *rule)
{
    return !rule || !rule->when || expr_skip_parens(rule->when)->kind == EXPR_LITERAL;
}

static void read_startd(Loader *loader)
{
    Rules *rules = loader->rules;
    rules->startd_is_constant = true;
    for (StartdKnob knob = 0; knob < STARTD_KNOB_COUNT; knob++) {
        const char *name = startd_knobs[knob];
        Rule *rule = &rules->startd[knob];
        *rule = knob == STARTD_WANT_HOLD ? read_rule(loader, name) : read_expression(loader, name);
        if (knob == STARTD_START)
            continue;
        if (knob != STARTD_WANT_HOLD && knob < STARTD_RETIREMENT_TIME) {
            Rule variant = read_expression(loader, joined(loader, name, "VANILLA"));
            if (variant.when)
                rule->vanilla = arena_copy(loader->arena, &variant, sizeof variant);
        }
        rules->startd_is_constant &= is_constant(rule) && is_constant(rule->vanilla);
    }
}

static void read_limit(Loader *loader)
{
    Rules *rules = loader->rules;
    RuleKnob policy = read_knob(loader, "CGROUP_MEMORY_LIMIT_POLICY");
    rules->limit = (Rule){.name = policy.name, .origin = policy.origin};
    if (!policy.text.len)
        return;

    rules->limit_policy = limit_policy_named(policy.text);
    if (rules->limit_policy == LIMIT_CUSTOM) {
        rules->limit = read_expression(loader, "CGROUP_HARD_MEMORY_LIMIT_EXPR");
        if (!rules->limit.when && !loader->failed)
            REFUSE(loader, policy.origin, "a custom memory limit needs %s, in MB",
                   rules->limit.name);
    } else if (rules->limit_policy == LIMIT_UNSET) {
        REFUSE(loader, policy.origin, "%s must be hard, custom or none, not '%s'", policy.name,
               policy.text.ptr);
    }
}

/* A rule answers to its knob's name, and a named system rule also to its part in _NAMES. */
static bool mark_if_named(Rule *rule, const char *family, Suggestion *name)
{
    Str tag = family ? str_skip(str_from(rule->name), strlen(family) + 1) : STR("");
    suggestion_offer(name, rule->name);
    if (!str_is(name->typed, rule->name) && !str_equal_nocase(name->typed, tag))
        return false;
    rule->warn_only = true;
    return true;
}

static bool mark_warn_only(Rules *rules, Suggestion *name)
{
    static const StartdKnob acting[] = {STARTD_START, STARTD_SUSPEND, STARTD_PREEMPT,
                                        STARTD_WANT_HOLD, STARTD_KILL};
    bool found = mark_if_named(&rules->limit, NULL, name);
    for (size_t i = 0; i < COUNT_OF(acting); i++)
        found |= mark_if_named(&rules->startd[acting[i]], NULL, name);
    for (PeriodicKind kind = 0; kind < PERIODIC_KIND_COUNT; kind++)
        VEC_EACH(rule, &rules->system[kind])
            found |= mark_if_named(rule, system_knobs[kind], name);
    VEC_EACH(rule, &rules->submit_requirements)
        found |= mark_if_named(rule, "SUBMIT_REQUIREMENT", name);
    return found;
}

static void read_warn_only(Loader *loader)
{
    RuleKnob list = read_knob(loader, "PLIMSOLL_WARN_ONLY");
    Str rest = list.text, word;
    while (!loader->failed && str_next_token(&rest, LIST_SEPARATORS, &word)) {
        Suggestion name = {.typed = word};
        if (!mark_warn_only(loader->rules, &name))
            REFUSE(loader, list.origin, "%s names " STR_FMT ", which is not a rule here%s",
                   list.name, STR_ARG(word),
                   name.best ? arena_printf(loader->arena, "; did you mean %s?", name.best) : "");
    }
}

const Rules *rules_load(Arena *arena, KnobLookup *lookup, const void *context, Error *err)
{
    Rules *rules = ARENA_NEW(arena, Rules);
    Loader loader = {rules, arena, lookup, context, err, false};

    read_startd(&loader);
    read_limit(&loader);
    for (PeriodicKind kind = 0; kind < PERIODIC_KIND_COUNT; kind++) {
        read_named_rules(&loader, system_knobs[kind], &rules->system[kind]);
        add_if_set(&loader, &rules->system[kind], read_rule(&loader, system_knobs[kind]));
    }
    rules->max_releases = read_number(&loader, "SYSTEM_MAX_RELEASES", -1);

    read_named_rules(&loader, "SUBMIT_REQUIREMENT", &rules->submit_requirements);
    VEC_EACH(rule, &rules->submit_requirements)
        rule->warn_only = read_number(&loader, joined(&loader, rule->name, "IS_WARNING"), 0);

    read_warn_only(&loader);
    return loader.failed ? NULL : rules;
}
