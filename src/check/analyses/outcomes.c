/* What a rule can come to, over all the jobs that it may meet: never true, always true, UNDEFINED.
 */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"
#include "check/model/habits.h"
#include "check/model/logic.h"

enum { MAX_WORLDS = 4, MAX_TRIALS = 50 };

typedef struct {
    World items[MAX_WORLDS];
    size_t count;
} Worlds;

/* The states in which a rule is evaluated. */
static Worlds worlds_of(const Checker *checker, Role role)
{
    Worlds worlds = {0};
    if (role == ROLE_RELEASE || role == ROLE_REMOVE)
        worlds.items[worlds.count++] = world_of_status(checker, JOB_HELD);
    if (role == ROLE_HOLD || role == ROLE_REMOVE || role == ROLE_ADMISSION ||
        role == ROLE_REQUIREMENTS)
        worlds.items[worlds.count++] = world_of_status(checker, JOB_IDLE);
    if (role == ROLE_REMOVE)
        worlds.items[worlds.count++] = world_of_status(checker, JOB_COMPLETED);
    if (role == ROLE_EXIT_HOLD) {
        worlds.items[worlds.count++] = world_of_exit(checker, false);
        worlds.items[worlds.count++] = world_of_exit(checker, true);
    } else if (role_info(role)->stops_job) {
        worlds.items[worlds.count++] = world_of_status(checker, JOB_RUNNING);
    }
    if (role == ROLE_HOLD || role == ROLE_VACATE || role == ROLE_PREEMPT)
        worlds.items[worlds.count++] = world_of_status(checker, JOB_SUSPENDED);
    if (role == ROLE_SLOT_TEST || role == ROLE_WANT_HOLD)
        worlds.items[worlds.count++] = (World){.checker = checker};
    return worlds;
}

/* `name` may be NULL. */
static bool may_fire(const Checker *checker, Role role, const Expr *rule, const char *name,
                     Range pinned)
{
    Worlds worlds = worlds_of(checker, role);
    for (size_t i = 0; i < worlds.count; i++) {
        if (name)
            world_pin(&worlds.items[i], name, pinned);
        if (may_be_true(&worlds.items[i], rule))
            return true;
    }
    return false;
}

static bool recalls_earlier_run(const Expr *node)
{
    return str_starts_with_nocase(node->name->text, STR("MachineAttr")) ||
           str_is(node->name->text, "LastRemoteHost");
}

/* Whether an ordinary job lacks the attribute when the rule meets it. */
static bool is_usually_absent(const Checker *checker, const Formula *formula, const Expr *node)
{
    const AttrInfo *info = standard_attribute(checker, node);
    if (map_get(&checker->attributes, node->name->text) ||
        map_get(&checker->transformed, node->name->text) ||
        name_is_declared(checker, node->name->text))
        return false;
    /* Where machines are matched, an unknown name may be one that every machine has. */
    if (formula->role == ROLE_REQUIREMENTS && recalls_earlier_run(node))
        return true;
    if (!info)
        return formula->role != ROLE_REQUIREMENTS &&
               !vocabulary_find(VOCABULARY_ATTRIBUTES, node->name->text) &&
               !habit_meaning(HABIT_NO_VALUE, node->name->text) &&
               !(checker->has_startd_cron && role_info(formula->role)->my == IN_MACHINE &&
                 node->scope != SCOPE_TARGET) &&
               (formula->role != ROLE_SLOT_TEST || node->scope == SCOPE_TARGET);
    if (checker->is_submit && str_is(node->name->text, "RequestGPUs"))
        return !formula_named(checker, "request_gpus");
    if (info->defined == DEFINED_ONCE_EVICTED && info->unit == UNIT_COUNT)
        return true;
    if (info->defined == DEFINED_ONCE_HELD)
        return formula->role != ROLE_RELEASE && formula->role != ROLE_REMOVE;
    bool before_start = formula->role == ROLE_REQUIREMENTS || formula->role == ROLE_ADMISSION;
    if (before_start && info->ads & IN_JOB && node->scope != SCOPE_TARGET &&
        info->defined != DEFINED_ALWAYS && info->defined < DEFINED_IF_SUBMITTED)
        return true;
    return info->defined == DEFINED_ONCE_RELEASED ||
           (info->defined == DEFINED_IF_SUBMITTED && !checker->is_submit);
}

static bool has_standard_size(const Expr *expr)
{
    const AttrInfo *info = expr->kind == EXPR_ATTR ? catalogue_find(expr->name->text) : NULL;
    bool found = info && bytes_per_unit(info) > 0;
    for (uint32_t i = 0; i < expr->count && !found; i++)
        found = has_standard_size(expr->children[i]);
    return found;
}

/*
 * A limit of the job's own choosing, as in `MemoryUsage > 2 * Budget`, is there for those who set
 * it. An adjustment to one that every job has, as in `RequestMemory + Extra`, is meant for all.
 */
static bool is_own_limit(const Expr *node, const Expr *parent)
{
    if (catalogue_find(node->name->text) || !parent)
        return false;
    if (parent->kind == EXPR_BINARY && parent->op >= OP_ADD)
        return !has_standard_size(parent);
    return is_ordering(parent) || only_rounds(parent) || parent->kind == EXPR_LIST;
}

/* The rule without the alternatives to `node`, but for those that also look at the attribute. */
static const Expr *narrowed_to(Arena *arena, const Expr *rule, const Expr *node)
{
    rule = expr_skip_parens(rule);
    if (!is_operation(rule, OP_OR) && !is_operation(rule, OP_AND))
        return rule;
    bool on_left = node_holds(rule->children[0], node);
    const Expr *inner = narrowed_to(arena, rule->children[!on_left], node),
               *other = rule->children[on_left];
    if (rule->op == OP_OR && !find_attribute(other, node->name->text.ptr))
        return inner;
    return expr_binary(arena, rule->op, on_left ? inner : other, on_left ? other : inner);
}

/*
 * Leaving an attribute out should be like giving it a value that means nothing: 0, false or "".
 * Where the rule can fire with such a value and cannot without one, it misses ordinary jobs.
 */
static void check_poisoning(Checker *checker, Formula *formula, const Expr *node,
                            const Expr *parent)
{
    if (node->kind != EXPR_ATTR || formula->faulty || formula->expr->height > MAX_TRIALS ||
        !is_usually_absent(checker, formula, node) || is_own_limit(node, parent))
        return;
    const char *name = node->name->text.ptr;
    const AttrInfo *info = standard_attribute(checker, node);
    bool is_argument = parent && parent->kind == EXPR_CALL && !is_choice(parent);
    Range nothing = {.number = !is_argument, .other = true, .string = STR("")},
          absent = {.undefined = true};
    bool needs_own_effect =
        info && info->defined == DEFINED_ONCE_RELEASED && formula->role == ROLE_RELEASE;
    /* Where a rule admits, each of its alternatives is for those whom it fits. */
    Role role = formula->role;
    bool acts = role_info(role)->stops_job || role == ROLE_RELEASE;
    const Expr *rule = acts ? narrowed_to(checker->arena, formula->expr, node) : formula->expr;
    if (may_fire(checker, role, rule, name, absent) ||
        !(needs_own_effect || may_fire(checker, role, rule, name, nothing)))
        return;

    /* A rule that asks whether the attribute is there has dealt with its absence. */
    World world = worlds_of(checker, formula->role).items[0];
    world.pin_count = 0;
    world_pin(&world, name, absent);
    world.lawless = true;
    if (!range_of(&world, rule).undefined)
        return;

    const char *when = recalls_earlier_run(node) ? "until the job has run"
                       : info                    ? attr_undefined_when(info->defined)
                                                 : "unless the submit file sets it";
    Spot spot = spot_of_node(formula, node);
    Finding *finding = report(
        checker, KIND_UNDEFINED_POISONING, SEVERITY_WARNING, spot,
        "%s is UNDEFINED %s, and then so is %s%s: it is never true for an ordinary job", name, when,
        is_operation(expr_skip_parens(formula->expr), OP_OR) ? "this part of " : "", formula->name);
    bool is_text = type_of(checker, node) == TYPE_STRING ||
                   (parent && parent->count == 2 &&
                    type_of(checker, parent->children[parent->children[0] == node]) == TYPE_STRING);
    bool is_flag = !parent || !(parent->kind == EXPR_BINARY && parent->op >= OP_LESS);
    propose(checker, finding, spot, EDIT_LIKELY, "(" STR_FMT " ?: %s)",
            STR_ARG(node_text(formula, node)),
            is_text   ? "\"\""
            : is_flag ? "false"
                      : "0");
}

/* strcat() of an attribute that the rule itself does not depend on. */
static void check_reason(Checker *checker, Formula *reason, const Expr *node, const Expr *parent)
{
    const AttrInfo *info = node->kind == EXPR_ATTR ? standard_attribute(checker, node) : NULL;
    if (!info || parent != expr_skip_parens(reason->expr) || !is_call(parent, "strcat") ||
        info->defined != DEFINED_IF_SUBMITTED || !is_usually_absent(checker, reason, node))
        return;
    VEC_EACH(other, &checker->formulas)
        if (*other != reason && (!(*other)->expr || find_attribute((*other)->expr, info->name)))
            return;
    Spot spot = spot_of_node(reason, node);
    propose(checker,
            report(checker, KIND_UNDEFINED_POISONING, SEVERITY_WARNING, spot,
                   "%s is UNDEFINED %s, and then so is %s: the job gets the default text",
                   info->name, attr_undefined_when(info->defined), reason->name),
            spot, EDIT_LIKELY, "(" STR_FMT " ?: \"none\")", STR_ARG(node_text(reason, node)));
}

static void report_never(Checker *checker, Formula *formula, Test part, bool is_whole)
{
    report(checker, KIND_NEVER_FIRES, is_whole ? SEVERITY_ERROR : SEVERITY_WARNING,
           is_whole ? spot_of_formula(formula) : spot_of_node(formula, part.expr),
           "%s%s cannot be true for any job in a state in which it is evaluated%s",
           is_whole ? "" : "this part of ", formula->name,
           formula->role == ROLE_RELEASE ? ": only held jobs"
           : formula->role == ROLE_HOLD  ? ": idle and running jobs"
           : formula->role == ROLE_EXIT_HOLD
               ? ": a job has an ExitCode or an ExitSignal, never both"
               : "");
}

/* One that no values at all could make true has been switched off, as by `false && ...`. */
static bool never_fires(const Checker *checker, const Formula *formula, Test part)
{
    const Expr *expr = test_expr(checker->arena, part);
    return !may_fire(checker, formula->role, expr, NULL, (Range){0}) &&
           may_be_true(&(World){checker, .lawless = true}, expr);
}

/* Whether it only says which jobs are meant, whatever their run is like. */
static bool only_selects(const Expr *expr)
{
    bool selects = !is_call(expr, "time");
    if (expr->kind == EXPR_ATTR) {
        const AttrInfo *info = catalogue_find(expr->name->text);
        return !info || (info->unit == UNIT_NONE && info->defined != DEFINED_WHILE_HELD &&
                         info->defined != DEFINED_AFTER_EXIT);
    }
    for (uint32_t i = 0; i < expr->count && selects; i++)
        selects = only_selects(expr->children[i]);
    return selects;
}

/* How a condition fares with a job that has just started and uses little. */
typedef enum { SPARES_HEALTHY, SELECTS_JOBS, STOPS_HEALTHY } Effect;

static Effect effect_on_healthy(const Checker *checker, Test test)
{
    World healthy = world_of_usage(checker, 0.4);
    const Expr *expr = test_expr(checker->arena, test);
    if (is_surely_true(&healthy, expr))
        return STOPS_HEALTHY;
    return only_selects(test.expr) && may_be_true(&healthy, expr) ? SELECTS_JOBS : SPARES_HEALTHY;
}

/* A rule may stop all of the jobs that it selects, but then it has no need to weigh their runs. */
static void check_always(Checker *checker, Formula *formula, Test part, Effect around,
                         bool is_whole)
{
    double constant;
    bool weighs = false;
    VEC_EACH(comparison, &formula->comparisons) {
        if (!node_holds(part.expr, comparison->node))
            continue;
        /* A fixed limit may be meant for smaller jobs than the one tried. */
        if (!comparison->usage != !comparison->allowance && !comparison->excess.partial)
            return;
        weighs |= weighs_run(comparison);
    }
    if (around == SPARES_HEALTHY || (around == SELECTS_JOBS && !weighs) ||
        constant_value(checker, part.expr, &constant))
        return;
    report(checker, KIND_ALWAYS_FIRES, SEVERITY_WARNING,
           is_whole ? spot_of_formula(formula) : spot_of_node(formula, part.expr),
           "%s is true for a job that has just started and uses under half of what it asked for",
           formula->name);
}

/* `around` is the effect of what must hold beside the test. */
static void check_alternatives(Checker *checker, Formula *formula, Test test, Effect around,
                               int depth)
{
    enum { MAX_DEPTH = 4 };
    Tests parts = test_split(checker->arena, test, OP_OR);
    bool is_whole = depth == 0 && parts.count == 1;
    for (Test *part = parts.items; part < parts.items + MIN(parts.count, MAX_TRIALS); part++) {
        Tests needs = test_split(checker->arena, *part, OP_AND);
        if ((is_whole || needs.count > 1) && never_fires(checker, formula, *part)) {
            report_never(checker, formula, *part, is_whole);
            continue;
        }
        size_t counts[STOPS_HEALTHY + 1] = {0};
        Effect effects[MAX_TRIALS];
        needs.count = MIN(needs.count, MAX_TRIALS);
        for (size_t i = 0; i < needs.count; i++)
            counts[effects[i] = effect_on_healthy(checker, needs.items[i])]++;
        counts[around]++;
        Effect all = counts[SPARES_HEALTHY] ? SPARES_HEALTHY
                     : counts[SELECTS_JOBS] ? SELECTS_JOBS
                                            : STOPS_HEALTHY;
        check_always(checker, formula, *part, all, is_whole);
        for (size_t i = 0;
             i < needs.count && needs.count > 1 && depth < MAX_DEPTH && !formula->faulty; i++) {
            counts[effects[i]]--;
            Effect others = counts[SPARES_HEALTHY] ? SPARES_HEALTHY : SELECTS_JOBS;
            counts[effects[i]]++;
            if (test_split(checker->arena, needs.items[i], OP_OR).count > 1)
                check_alternatives(checker, formula, needs.items[i], others, depth + 1);
        }
    }
}

void check_outcomes(Checker *checker, Formula *formula)
{
    Role role = formula->role;
    if (role_info(role)->type == TYPE_STRING)
        formula_visit(checker, formula, check_reason);
    if (worlds_of(checker, role).count == 0)
        return;
    formula_visit(checker, formula, check_poisoning);
    if (formula->faulty || (!role_info(role)->stops_job && role != ROLE_RELEASE))
        return;
    bool judges_runs = role != ROLE_RELEASE && role != ROLE_EXIT_HOLD;
    check_alternatives(checker, formula, (Test){formula->expr, true},
                       judges_runs ? STOPS_HEALTHY : SPARES_HEALTHY, 0);
}
