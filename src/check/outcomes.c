/* What a rule can come to, over all the jobs that it may meet: never true, always true, UNDEFINED.
 */
#include "check/analyses.h"
#include "check/comparison.h"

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
static bool may_fire(const Checker *checker, const Formula *formula, const char *name, Range pinned)
{
    Worlds worlds = worlds_of(checker, formula->role);
    for (size_t i = 0; i < worlds.count; i++) {
        if (name)
            world_pin(&worlds.items[i], name, pinned);
        if (may_be_true(&worlds.items[i], formula->expr))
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
        map_get(&checker->transformed, node->name->text))
        return false;
    /* Where machines are matched, an unknown name may be one that every machine has. */
    if (formula->role == ROLE_REQUIREMENTS && recalls_earlier_run(node))
        return true;
    if (!info)
        return formula->role != ROLE_REQUIREMENTS &&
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
    if (may_fire(checker, formula, name, absent) ||
        !(needs_own_effect || may_fire(checker, formula, name, nothing)))
        return;

    /* A rule that asks whether the attribute is there has dealt with its absence. */
    World world = worlds_of(checker, formula->role).items[0];
    world.pin_count = 0;
    world_pin(&world, name, absent);
    world.lawless = true;
    if (!range_of(&world, formula->expr).undefined)
        return;

    const char *when = recalls_earlier_run(node) ? "until the job has run"
                       : info                    ? attr_undefined_when(info->defined)
                                                 : "unless the submit file sets it";
    Spot spot = spot_of_node(formula, node);
    Finding *finding =
        report(checker, KIND_UNDEFINED_POISONING, SEVERITY_WARNING, spot,
               "%s is UNDEFINED %s, and then so is %s: it is never true for an ordinary job", name,
               when, formula->name);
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

static void check_never(Checker *checker, Formula *formula)
{
    /* One that no values at all could make true has been switched off, as by `false && ...`. */
    if (may_fire(checker, formula, NULL, (Range){0}) ||
        !may_be_true(&(World){checker, .lawless = true}, formula->expr))
        return;
    report(checker, KIND_NEVER_FIRES, SEVERITY_ERROR, spot_of_formula(formula),
           "%s cannot be true for any job in a state in which it is evaluated%s", formula->name,
           formula->role == ROLE_RELEASE ? ": only held jobs"
           : formula->role == ROLE_HOLD  ? ": idle and running jobs"
           : formula->role == ROLE_EXIT_HOLD
               ? ": a job has an ExitCode or an ExitSignal, never both"
               : "");
}

static void check_always(Checker *checker, Formula *formula)
{
    double constant;
    World healthy = world_of_usage(checker, 0.4);
    if (constant_value(checker, formula->expr, &constant) ||
        !is_surely_true(&healthy, formula->expr))
        return;
    /* A fixed limit may be meant for smaller jobs than the one tried. */
    VEC_EACH(comparison, &formula->comparisons)
        if (!comparison->usage != !comparison->allowance && !comparison->excess.partial)
            return;
    report(checker, KIND_ALWAYS_FIRES, SEVERITY_WARNING, spot_of_formula(formula),
           "%s is true for a job that has just started and uses under half of what it asked for",
           formula->name);
}

void check_outcomes(Checker *checker, Formula *formula)
{
    Role role = formula->role;
    if (role_info(role)->type == TYPE_STRING)
        formula_visit(checker, formula, check_reason);
    if (worlds_of(checker, role).count == 0)
        return;
    formula_visit(checker, formula, check_poisoning);
    if (!formula->faulty && (role_info(role)->stops_job || role == ROLE_RELEASE))
        check_never(checker, formula);
    if (!formula->faulty && role_info(role)->stops_job && role != ROLE_EXIT_HOLD)
        check_always(checker, formula);
}
