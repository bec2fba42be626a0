/* Comparisons of sizes: their units, their margins, their direction, and where they fire. */
#include "check/analyses/analyses.h"
#include "check/model/comparison.h"

#include <math.h>

/* Past these shares of an allowance, a limit is explained better by a lost 1024 than by a margin.
 */
#define WIDEST_MARGIN 50.0
#define LEAST_UNDERUSE (1 / 150.0)

/* A limit beyond any machine of today. */
#define LARGEST_LIMIT_BYTES (1.9 * (double)TIB)

static const char *unit_name(const Term *term)
{
    return term->attribute->unit == UNIT_MIB   ? "MiB"
           : term->attribute->unit == UNIT_KIB ? "KiB"
                                               : "bytes";
}

static double bytes_of(const Term *term, double amount)
{
    return amount / -term->factor * bytes_per_unit(term->attribute);
}

static ShortText bytes_text(double bytes)
{
    return size_text((int64_t)MIN(fabs(bytes), 1e18));
}

/* How much of the allowance is in use when the comparison turns. */
static double share_of(const Comparison *comparison)
{
    return bytes_of(comparison->usage, comparison->allowance->factor) /
           bytes_per_unit(comparison->allowance->attribute);
}

/* "110% of Memory", "RequestMemory plus 512 MB", "7.8 GB". */
static const char *threshold_text(Arena *arena, const Comparison *comparison)
{
    double extra = bytes_of(comparison->usage, comparison->excess.constant);
    const char *each = comparison->per_core ? " for one core" : "";
    if (!comparison->allowance)
        return arena_printf(arena, "%s%s", bytes_text(extra).text, each);
    AUTO_BUF Buf text = {0};
    double share = share_of(comparison);
    if (share >= 10)
        buf_printf(&text, "%.0f times", share);
    else
        buf_printf(&text, share < 0.1 ? "%.2g%% of" : "%.0f%% of", share * 100);
    buf_printf(&text, " %s", comparison->allowance->attribute->name);
    if (fabs(extra) >= (double)MIB)
        buf_printf(&text, " %s %s%s", extra > 0 ? "plus" : "less", bytes_text(extra).text, each);
    return arena_cstr(arena, buf_str(&text));
}

static void report_mixed_units(Checker *checker, Formula *formula, const Comparison *comparison)
{
    const Term *usage = comparison->usage, *allowance = comparison->allowance;
    const char *units =
        usage->attribute->unit == allowance->attribute->unit
            ? arena_printf(checker->arena, "%s and %s are both in %s", usage->attribute->name,
                           allowance->attribute->name, unit_name(usage))
            : arena_printf(checker->arena, "%s is in %s and %s in %s", usage->attribute->name,
                           unit_name(usage), allowance->attribute->name, unit_name(allowance));
    Finding *finding =
        report(checker, KIND_UNIT_MISMATCH, SEVERITY_ERROR, spot_of_node(formula, comparison->node),
               "%s, so this test in %s turns at %s", units, formula->name,
               threshold_text(checker->arena, comparison));
    double raw_ratio = fabs(usage->factor / allowance->factor);
    const Term *in_kib = usage->attribute->unit == UNIT_KIB ? usage : allowance;
    if (usage->attribute->unit != allowance->attribute->unit && raw_ratio < 200 &&
        raw_ratio > 1 / 200.0)
        propose(checker, finding, spot_of_node(formula, in_kib->node), EDIT_LIKELY,
                "(" STR_FMT " / 1024)", STR_ARG(node_text(formula, in_kib->node)));
    else
        finding->advice =
            "a MiB is 1024 KiB: scale only a figure in KiB, down, or one in MiB that meets it, up";
}

/* Whether it counts only together with a test of real usage against the job's allowance. */
static bool only_narrows(const Formula *formula, const Comparison *comparison)
{
    VEC_EACH(other, &formula->comparisons)
        if (other->usage && other->allowance && !term_is(other->usage, "ImageSize") &&
            other->node != comparison->node && comparisons_act_together(comparison, other))
            return true;
    return false;
}

static bool is_alone(const Formula *formula, const Comparison *comparison)
{
    VEC_EACH(other, &formula->comparisons)
        if (other->node != comparison->node && weighs_run(other) &&
            comparisons_act_together(comparison, other))
            return false;
    return true;
}

/* A size against a bare number, which is in the size's unit whatever was meant. */
static bool check_number(Checker *checker, Formula *formula, const Comparison *comparison)
{
    const Term *size = comparison->usage ? comparison->usage : comparison->allowance;
    double bytes = bytes_of(size, comparison->excess.constant),
           units = bytes / bytes_per_unit(size->attribute);
    bool in_kib = size->attribute->unit == UNIT_KIB,
         is_disk = strstr(size->attribute->name, "Disk") != NULL;
    bool is_memory = !is_disk && (comparison->usage || strstr(size->attribute->name, "Memory")) &&
                     size->attribute->defined < DEFINED_IF_SUBMITTED;
    bool is_minimum = (formula->role == ROLE_ADMISSION || comparison->per_core) &&
                      size->factor > 0 && !role_info(formula->role)->stops_job;
    bool caps = comparison->usage ? tests_overuse(comparison) : !is_minimum;
    bool for_all_jobs = !checker->is_submit && is_alone(formula, comparison) &&
                        (comparison->usage || formula->role == ROLE_ADMISSION);
    int least_mib = for_all_jobs || (in_kib && comparison->usage) ? 64
                    : in_kib                                      ? 10
                    : comparison->usage                           ? 32
                                                                  : 31;
    bool tiny = caps && (is_memory || is_disk) && units > 1 && bytes <= (double)(least_mib * MIB);
    bool huge = is_memory && bytes >= LARGEST_LIMIT_BYTES && !term_is(size, "Total");
    if ((!tiny || only_narrows(formula, comparison)) && !huge)
        return false;
    report(checker, in_kib || huge ? KIND_UNIT_MISMATCH : KIND_IMPLAUSIBLE_SIZE, SEVERITY_WARNING,
           spot_of_node(formula, comparison->node), "%s is in %s, so this test in %s turns at %s",
           size->attribute->name, unit_name(size), formula->name, bytes_text(bytes).text)
        ->advice = arena_printf(checker->arena, "1 GB is %.0f here",
                                (double)GIB / bytes_per_unit(size->attribute));
    return true;
}

static bool is_near_whole(double number)
{
    return fabs(number - round(number)) < 1e-6;
}

static bool is_power_of_ten(double number)
{
    return is_near_whole(log10(number));
}

static const Expr *side_with(const Comparison *comparison, const Term *term)
{
    return comparison->node->children[!node_holds(comparison->node->children[0], term->node)];
}

/*
 * `Usage * 1.1 > Limit` and `Usage > Limit / 1.1` put a margin on the wrong side, where
 * `Usage > 0.9 * Limit` and `Usage * 100 > Limit * 90` name a share on purpose.
 */
static bool has_misplaced_margin(const Checker *checker, const Comparison *comparison)
{
    const Term *usage = comparison->usage, *allowance = comparison->allowance;
    double share = share_of(comparison), on_usage = usage->factor,
           on_allowance = -allowance->factor;
    if (usage->attribute->unit != allowance->attribute->unit) {
        double *scaled = on_usage < 0.5 ? &on_usage : &on_allowance;
        *scaled = on_usage < 0.5 ? on_usage * 1024 : on_allowance / 1024;
    }
    if (share > 0.995) {
        const Expr *greater = side_with(comparison, usage);
        return share < 1.005 &&
               bytes_of(usage, comparison->excess.constant) <= -(double)(2 * MIB) &&
               is_operation(expr_skip_parens(greater), OP_ADD);
    }
    if ((term_is(usage, "ImageSize") && share <= 0.5) || term_is(allowance, "Total"))
        return false;
    bool only_converts =
        is_power_of_ten(on_usage) || is_power_of_ten(usage->factor) || usage->factor == KIB;
    bool multiplied =
        !only_converts && (is_power_of_ten(on_allowance) || is_power_of_ten(-allowance->factor));
    const Expr *lesser = expr_skip_parens(side_with(comparison, allowance));
    double by;
    bool divided = (is_near_whole(100 / share) && !is_near_whole(100 * share)) ||
                   (is_operation(lesser, OP_DIVIDE) &&
                    constant_value(checker, lesser->children[1], &by) && by > 1 && by < 2);
    return multiplied || divided;
}

/* Moves the last factor or addend of the greater side to the lesser. */
static void propose_margin(Checker *checker, Finding *finding, Formula *formula,
                           const Comparison *comparison)
{
    const Expr *node = comparison->node;
    bool greater_first = side_with(comparison, comparison->usage) == node->children[0];
    const Expr *greater = expr_skip_parens(node->children[!greater_first]),
               *lesser = node->children[greater_first];
    finding->advice = "put the margin on the limit, not on the usage";
    double margin;
    if (!is_operation(greater, OP_MULTIPLY) && !is_operation(greater, OP_ADD))
        return;
    bool margin_first = constant_value(checker, greater->children[0], &margin);
    Spot spot = spot_of_node(formula, node);
    if (!spot.whole || (!margin_first && !constant_value(checker, greater->children[1], &margin)))
        return;
    const char *usage =
        arena_cstr(checker->arena, node_text(formula, greater->children[margin_first]));
    const char *limit = arena_printf(
        checker->arena, STR_FMT " %s " STR_FMT, STR_ARG(node_text(formula, lesser)),
        operator_text(greater->op), STR_ARG(node_text(formula, greater->children[!margin_first])));
    propose(checker, finding, spot, EDIT_LIKELY, "%s %s %s", greater_first ? usage : limit,
            operator_text(node->op), greater_first ? limit : usage);
}

static void check_overuse(Checker *checker, Formula *formula, const Comparison *comparison)
{
    Spot spot = spot_of_node(formula, comparison->node);
    const Term *usage = comparison->usage;
    const char *threshold = threshold_text(checker->arena, comparison);
    if (term_is(usage, "ImageSize") && !only_narrows(formula, comparison)) {
        /* Against a small part of the slot, it is plainly not meant as a test of the request. */
        bool coarse = comparison->allowance && share_of(comparison) <= 0.5;
        report(checker, KIND_VIRTUAL_SIZE, coarse ? SEVERITY_NOTE : SEVERITY_WARNING,
               spot_of_node(formula, usage->node),
               "ImageSize counts address space, so %s also stops a job that maps much and touches "
               "little",
               formula->name)
            ->advice = "ResidentSetSize, also in KiB, is the memory in use";
    }
    if (comparison->excess.partial)
        return;
    if (comparison->allowance && has_misplaced_margin(checker, comparison))
        propose_margin(
            checker,
            report(checker, KIND_MARGIN_WRONG_SIDE, SEVERITY_WARNING, spot,
                   "the margin lowers the limit: %s fires at %s, on jobs that are within it",
                   formula->name, threshold),
            formula, comparison);
    else if (!term_is(usage, "DiskUsage") &&
             (comparison->allowance || comparison->excess.constant < 0))
        report(checker, KIND_MEMORY_LIMIT, SEVERITY_NOTE, spot, "%s fires when %s passes %s",
               formula->name, usage->attribute->name, threshold);
}

/* The upper edge of a band, or a part of a rule against waste, is no mistake. */
static bool is_inverted(const Formula *formula, const Comparison *comparison)
{
    VEC_EACH(other, &formula->comparisons) {
        if (tests_overuse(other) && comparisons_act_together(comparison, other) &&
            other->usage->attribute == comparison->usage->attribute &&
            (other->allowance || other->excess.constant < 0 || other->excess.partial))
            return false;
    }
    return comparison->allowance
               ? share_of(comparison) > 0.995
               : is_alone(formula, comparison) &&
                     bytes_of(comparison->usage, comparison->excess.constant) >= (double)GIB;
}

static void check_underuse(Checker *checker, Formula *formula, const Comparison *comparison)
{
    const Expr *node = comparison->node;
    Spot spot = spot_of_node(formula, node);
    const char *threshold = threshold_text(checker->arena, comparison);
    if (term_is(comparison->usage, "ImageSize") && comparison->allowance)
        report(
            checker, KIND_VIRTUAL_SIZE, SEVERITY_WARNING,
            spot_of_node(formula, comparison->usage->node),
            "ImageSize counts address space, so %s misses a job that maps much and touches little",
            formula->name)
            ->advice = "ResidentSetSize, also in KiB, is the memory in use";
    World running = world_of_status(checker, JOB_RUNNING);
    if (!is_inverted(formula, comparison) || !comparison_may_count(comparison, &running)) {
        report(checker, KIND_MEMORY_LIMIT, SEVERITY_NOTE, spot, "%s fires while %s is below %s",
               formula->name, comparison->usage->attribute->name, threshold);
        return;
    }
    Finding *finding = report(checker, KIND_INVERTED_COMPARISON, SEVERITY_WARNING, spot,
                              "%s stops jobs whose %s is below %s, and spares those above it",
                              formula->name, comparison->usage->attribute->name, threshold);
    size_t sign = operator_offset(formula, node);
    propose(checker, finding, spot_in(formula, sign, sign + 1), EDIT_LIKELY,
            node->op >= OP_GREATER ? "<" : ">");
}

static bool check_units(Checker *checker, Formula *formula, const Comparison *comparison)
{
    if (!comparison->usage || !comparison->allowance)
        return (comparison->usage || comparison->allowance) && !comparison->excess.partial &&
               check_number(checker, formula, comparison);
    double share = share_of(comparison);
    bool mixed =
        share > 0 && (share >= WIDEST_MARGIN ||
                      share <= (tests_overuse(comparison) ? 1 / WIDEST_MARGIN : LEAST_UNDERUSE));
    if (mixed)
        report_mixed_units(checker, formula, comparison);
    return mixed;
}

static void check_truncation(Checker *checker, Formula *formula, const Comparison *comparison)
{
    const Expr *division = comparison->excess.truncated;
    const Expr *other =
        comparison->node->children[division->start < comparison->node->children[1]->start];
    double bound;
    if (!constant_value(checker, other, &bound) || is_near_whole(bound))
        return;
    Finding *finding =
        report(checker, KIND_INTEGER_DIVISION, SEVERITY_WARNING, spot_of_node(formula, division),
               "whole numbers divide to a whole number, so this test in %s turns at %g, not at %g",
               formula->name, ceil(bound), bound);
    const Expr *dividend = division->children[0];
    propose(checker, finding, spot_of_node(formula, dividend), EDIT_LIKELY, "real(" STR_FMT ")",
            STR_ARG(node_text(formula, dividend)));
}

void check_limits(Checker *checker, Formula *formula)
{
    VEC_EACH(comparison, &formula->comparisons) {
        if (comparison->excess.truncated)
            check_truncation(checker, formula, comparison);
        if (check_units(checker, formula, comparison) || !role_info(formula->role)->stops_job)
            continue;
        if (tests_overuse(comparison))
            check_overuse(checker, formula, comparison);
        else if (tests_underuse(comparison) && !comparison->excess.partial)
            check_underuse(checker, formula, comparison);
    }
}
