/* What a job asks for, at first and at each retry. */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"

#include <math.h>

/* A bare number within these bounds is likely to be in the unit that it will be read in. */
enum { LEAST_BARE_MIB = 49, LEAST_BARE_DISK_KIB = 10240, MOST_BARE_MIB = 2000000 };

static void report_size(Checker *checker, Formula *formula, double size, const char *meant_unit)
{
    Str text = str_trim(formula->text.text);
    size_t start = (size_t)(text.ptr - formula->text.text.ptr);
    Spot spot = spot_in(formula, start, start + text.len);
    if (checker->is_submit && !spot.place.line)
        spot = spot_of_formula(formula);
    bool is_disk = formula->role == ROLE_DISK;
    Finding *finding =
        report(checker, KIND_IMPLAUSIBLE_SIZE, SEVERITY_WARNING, spot,
               "%s is in %s unless it says otherwise, so this comes to %s", formula->name,
               is_disk ? "KiB" : "MiB",
               size_text((int64_t)MIN(size * (double)(is_disk ? KIB : MIB), 1e18)).text);
    if (checker->is_submit && formula->size)
        propose(checker, finding, spot, EDIT_LIKELY, STR_FMT "%s", STR_ARG(text), meant_unit);
}

static bool is_memory_knob(const Formula *formula)
{
    return str_is(str_from(formula->name), "MEMORY") ||
           str_is(str_from(formula->name), "RESERVED_MEMORY");
}

static void check_size(Checker *checker, Formula *formula, double size)
{
    Str text = str_trim(formula->text.text);
    bool bare = !formula->size || !ascii_is_alpha(text.ptr[text.len - 1]);
    bool whole_machine = str_is(str_from(formula->name), "MEMORY");
    if (!bare || size <= 0)
        return;
    if (formula->role == ROLE_DISK) {
        if (size < LEAST_BARE_DISK_KIB && checker->is_submit)
            report_size(checker, formula, size, size < 256 ? "GB" : "MB");
        else if (size >= (double)MOST_BARE_MIB * KIB)
            report_size(checker, formula, size, "B");
    } else if (size < LEAST_BARE_MIB) {
        report_size(checker, formula, size, "GB");
    } else if (size >= (whole_machine ? 16 : 1) * MOST_BARE_MIB) {
        report_size(checker, formula, size, size >= (double)(256 * MIB) ? "B" : "KB");
    }
}

static void check_request_units(Checker *checker, Formula *formula)
{
    double unit = (double)(formula->role == ROLE_DISK ? KIB : MIB);
    Alternatives forms = linear_forms(checker, formula->expr);
    for (size_t i = 0; i < forms.count; i++) {
        const Term *term = &forms.items[i].terms[0];
        if (forms.items[i].count != 1 || bytes_per_unit(term->attribute) == 0)
            continue;
        double times = term->factor * unit / bytes_per_unit(term->attribute);
        if (times >= 200 || (times > 0 && times <= 1 / 200.0))
            report(checker, KIND_UNIT_MISMATCH, SEVERITY_ERROR, spot_of_node(formula, term->node),
                   "%s is in %s, so this asks for %.4g times the size that %s stands for",
                   formula->name, formula->role == ROLE_DISK ? "KiB" : "MiB", times,
                   term->attribute->name);
    }
}

static World world_before_start(const Checker *checker)
{
    World world = world_of_status(checker, JOB_IDLE);
    world.unstarted = true;
    world_pin(&world, "NumJobStarts", range_exactly(0));
    return world;
}

/* The first attribute that is undefined before the job starts, and makes all of `expr` so. */
static const Expr *find_poison(const World *world, const Expr *expr)
{
    Range range = range_of(world, expr);
    if (range.number || !range.undefined)
        return NULL;
    const Expr *found = expr->kind == EXPR_ATTR ? expr : NULL;
    for (uint32_t i = 0; i < expr->count && !found; i++)
        found = find_poison(world, expr->children[i]);
    return found;
}

static void check_first_request(Checker *checker, Formula *formula)
{
    World world = world_before_start(checker);
    const Expr *poison = find_poison(&world, formula->expr);
    const AttrInfo *info = poison ? standard_attribute(checker, poison) : NULL;
    if (poison && !info)
        report(checker, KIND_UNDEFINED_POISONING,
               site_mentions(checker, poison->name->text) ? SEVERITY_NOTE : SEVERITY_WARNING,
               spot_of_node(formula, poison),
               "this file does not set %s; unless the site does, %s is UNDEFINED and the job never "
               "matches a slot",
               poison->name->text.ptr, formula->name);
    if (!info)
        return;
    report(checker, KIND_UNDEFINED_POISONING, SEVERITY_ERROR, spot_of_node(formula, poison),
           "%s is UNDEFINED %s, and so is %s: the job never matches a slot", info->name,
           attr_undefined_when(info->defined), formula->name)
        ->advice = arena_printf(
        checker->arena, "give the first run a value: ifThenElse(isUndefined(%s), FIRST, ...)",
        info->name);
}

/* What an expression asks for the first run. */
static void check_first_size(Checker *checker, Formula *formula)
{
    World world = world_before_start(checker);
    const Formula *cores = formula_named(checker, "request_cpus");
    world_pin(&world, "RequestCpus",
              cores && cores->expr ? range_of(&world, cores->expr) : range_exactly(1));
    Range range = range_of(&world, formula->expr);
    /* 1 is the usual way to say "as little as may be". */
    if (range.number && range.high > 1 && range.high < LEAST_BARE_MIB)
        check_size(checker, formula, range.high);
}

static void check_basis(Checker *checker, Formula *formula)
{
    const Expr *image = find_attribute(formula->expr, "ImageSize");
    if (image && !find_attribute(formula->expr, "MemoryUsage") &&
        !find_attribute(formula->expr, "ResidentSetSize"))
        report(checker, KIND_VIRTUAL_SIZE, SEVERITY_WARNING, spot_of_node(formula, image),
               "ImageSize counts address space, so %s can be far above the memory in use",
               formula->name);
}

void check_request(Checker *checker, Formula *formula)
{
    Role role = formula->role;
    bool is_size =
        role == ROLE_MEMORY || role == ROLE_DISK || role == ROLE_RETRY || is_memory_knob(formula);
    double size = (double)formula->size;
    if (formula->guessed || formula->faulty || formula->partial)
        return;
    if (is_size &&
        (formula->size || (formula->expr && constant_value(checker, formula->expr, &size))))
        check_size(checker, formula, size);
    else if (is_size && formula->expr)
        check_request_units(checker, formula);
    if (formula->expr && role == ROLE_MEMORY && !formula->faulty)
        check_first_size(checker, formula);
    if (formula->expr && !formula->narrowed &&
        (role == ROLE_MEMORY || role == ROLE_DISK || role == ROLE_COUNT))
        check_first_request(checker, formula);
    if (formula->expr &&
        (role == ROLE_MEMORY || str_is(str_from(formula->name), "MEMORY_USAGE_METRIC")))
        check_basis(checker, formula);
}

double first_request_mib(const Checker *checker, const Formula *request)
{
    World world = world_before_start(checker);
    Range range =
        request->expr ? range_of(&world, request->expr) : range_exactly((double)request->size);
    return request->guessed || !range.number || range.low != range.high ? 0 : range.high;
}

/* The most that a step may come to after a run of `before` MiB, or 0 if that is not known. */
static double step_mib(const Checker *checker, const Formula *step, double before)
{
    World world = {.checker = checker};
    world_pin(&world, "RequestMemory", range_exactly(before));
    if (step->faulty || step->guessed)
        return 0;
    return step->expr ? ceil(range_of(&world, step->expr).high) : (double)step->size;
}

static void report_shrinking(Checker *checker, Formula *step, double after, double before)
{
    report(checker, KIND_NO_MEMORY_GROWTH, SEVERITY_ERROR, spot_in(step, 0, step->text.text.len),
           "this retry asks for %s after a run that failed with %s, so it cannot help",
           size_text((int64_t)MIN(after, 1e12) * MIB).text,
           size_text((int64_t)MIN(before, 1e12) * MIB).text);
}

static bool is_plain_step(const Formula *formula)
{
    Str name = str_from(formula->name);
    return formula->role == ROLE_RETRY && !str_ends_with_nocase(name, STR("increase")) &&
           !str_ends_with_nocase(name, STR("max"));
}

static void check_steps(Checker *checker, double request)
{
    enum { FAR_BEYOND_MIB = 1 << 30 };
    VEC_EACH(each, &checker->formulas) {
        Formula *step = *each;
        double next = is_plain_step(step) ? step_mib(checker, step, request) : 0;
        if (next > 0 && next <= request)
            report_shrinking(checker, step, next, request);
        else if (next > 0 && step->expr && step_mib(checker, step, FAR_BEYOND_MIB) > FAR_BEYOND_MIB)
            report(checker, KIND_UNCAPPED_RETRY, SEVERITY_NOTE, spot_of_formula(step),
                   "this retry has no ceiling: HTCondor goes on until no machine matches, and "
                   "plimsoll until the largest slot")
                ->advice = "retry_request_memory_increase with retry_request_memory_max sets one";
        request = MAX(request, next);
    }
}

void check_retries(Checker *checker)
{
    Formula *request = formula_with_role(checker, ROLE_MEMORY),
            *retry = formula_with_role(checker, ROLE_RETRY);
    Formula *bounds[] = {formula_named(checker, "retry_request_memory_increase"),
                         formula_named(checker, "retry_request_memory_max")};
    double constant, first = request ? first_request_mib(checker, request) : 0;
    if (!retry)
        return;
    if (request && request->expr && !constant_value(checker, request->expr, &constant))
        report(checker, KIND_DROPPED_RETRY, SEVERITY_WARNING, spot_of_formula(retry),
               "HTCondor drops %s, because request_memory is an expression", retry->name);

    bool has_plain = false;
    VEC_EACH(each, &checker->formulas)
        has_plain |= is_plain_step(*each);
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        Formula *bound = bounds[i];
        if (!bound)
            continue;
        bool is_ceiling = i == 1;
        bool is_value =
            is_ceiling || (bound->expr && !constant_value(checker, bound->expr, &constant));
        double next = is_value ? step_mib(checker, bound, first) : 0;
        if (has_plain)
            report(checker, KIND_DROPPED_RETRY, SEVERITY_WARNING, spot_of_formula(bound),
                   "%s is ignored, because the steps are given by retry_request_memory",
                   bound->name);
        else if (next > 0 && next <= first)
            report_shrinking(checker, bound, next, first);
    }
    if (first > 0)
        check_steps(checker, first);
}
