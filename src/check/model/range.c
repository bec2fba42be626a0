#include "check/model/range.h"

#include "check/model/linear.h"
#include "classad/eval.h"

#include <math.h>

#define LARGEST 1e15

static const Range anything = {
    .undefined = true, .number = true, .low = -LARGEST, .high = LARGEST, .other = true};

static bool is_defined(Range range)
{
    return range.number || range.other;
}

static Range truth(bool may_be_false, bool may_hold)
{
    return (Range){.number = may_be_false || may_hold, .low = !may_be_false, .high = may_hold};
}

static Range either(Range a, Range b)
{
    Range both = {.undefined = a.undefined || b.undefined,
                  .error = a.error || b.error,
                  .number = a.number || b.number,
                  .low = !a.number   ? b.low
                         : !b.number ? a.low
                                     : MIN(a.low, b.low),
                  .high = !a.number   ? b.high
                          : !b.number ? a.high
                                      : MAX(a.high, b.high),
                  .other = a.other || b.other};
    if (a.other != b.other)
        both.string = a.other ? a.string : b.string;
    return both;
}

static Range range_of_value(Value value)
{
    double number;
    if (value_to_real(value, &number))
        return range_exactly(number);
    if (value.type == VALUE_UNDEFINED || value.type == VALUE_ERROR)
        return (Range){.undefined = value.type == VALUE_UNDEFINED,
                       .error = value.type == VALUE_ERROR};
    return (Range){.other = true, .string = value.type == VALUE_STRING ? value.string : (Str){0}};
}

static Range range_of_type(TypeSet type)
{
    Range range = type == TYPE_BOOL ? truth(true, true) : range_between(-LARGEST, LARGEST);
    range.number = type & TYPE_NUMBER;
    range.other = type & ~(TypeSet)TYPE_NUMBER;
    return range;
}

static Range range_of_standard(const World *world, const AttrInfo *info)
{
    bool optional = info->defined >= DEFINED_IF_SUBMITTED,
         late = !optional && info->defined != DEFINED_ALWAYS;
    bool held = world->status == JOB_HELD;
    if ((late && world->unstarted) ||
        (info->defined == DEFINED_WHILE_HELD && world->status && !held))
        return (Range){.undefined = true};
    if (str_is(str_from(info->name), "CurrentTime"))
        return range_exactly(WORLD_NOW);

    Range range = range_of_type(info->type);
    range.undefined = optional || (late && !(held && info->defined == DEFINED_WHILE_HELD));
    if (info->unit != UNIT_NONE && info->unit != UNIT_CODE && !optional)
        range.low = 0;
    if (info->unit == UNIT_EPOCH && !optional)
        range.high = WORLD_NOW;
    return range;
}

static Range range_of_attribute(const World *world, const Expr *reference)
{
    for (size_t i = world->pin_count; i-- > 0;)
        if (str_is(reference->name->text, world->pins[i].name))
            return world->pins[i].range;
    if (world->lawless)
        return anything;
    const AttrInfo *info = standard_attribute(world->checker, reference);
    double value;
    if (info)
        return range_of_standard(world, info);
    /* What a config publishes is where an attribute starts: a job or a cron job may change it. */
    if (world->checker->is_submit && constant_value(world->checker, reference, &value))
        return range_exactly(value);
    bool never_given = world->unstarted && world->checker->is_submit &&
                       reference->scope != SCOPE_TARGET &&
                       !name_is_declared(world->checker, reference->name->text) &&
                       !map_get(&world->checker->attributes, reference->name->text);
    return never_given ? (Range){.undefined = true} : anything;
}

/* Adds what UNDEFINED and ERROR operands make of an operator that passes them on. */
static Range strictly(Range result, Range a, Range b)
{
    if (!is_defined(a) || !is_defined(b))
        result = (Range){0};
    result.undefined |= a.undefined || b.undefined;
    result.error |= a.error || b.error;
    return result;
}

static Range negation(Range a)
{
    return strictly(truth(range_may_be_true(a), range_may_be_false(a)), a, a);
}

static Range conjunction(Range a, Range b)
{
    bool goes_on = range_may_be_true(a) || a.undefined;
    Range result = truth(range_may_be_false(a) || (goes_on && range_may_be_false(b)),
                         range_may_be_true(a) && range_may_be_true(b));
    result.undefined = (goes_on && b.undefined) || (a.undefined && range_may_be_true(b));
    result.error = a.error || (goes_on && b.error);
    return result;
}

static Range equality(Range a, Range b)
{
    bool known_strings = a.string.ptr && b.string.ptr;
    bool may_match =
        (a.number && b.number && a.low <= b.high && b.low <= a.high) ||
        (a.other && b.other && (!known_strings || str_equal_nocase(a.string, b.string)));
    bool one_number = !a.other && !b.other && a.low == a.high && b.low == b.high;
    bool one_string = !a.number && !b.number && known_strings;
    return truth(!may_match || !(one_number || one_string), may_match);
}

static Range identity(Range a, Range b)
{
    Range same = is_defined(a) && is_defined(b) ? equality(a, b) : (Range){0};
    bool may_match = (a.undefined && b.undefined) || (a.error && b.error);
    bool may_differ = ((a.undefined || a.error) && is_defined(b)) ||
                      ((b.undefined || b.error) && is_defined(a)) || (a.undefined && b.error) ||
                      (a.error && b.undefined);
    return either(same, truth(may_differ, may_match));
}

static Range less(Range a, Range b)
{
    bool unknown = a.other && b.other;
    return strictly(truth(unknown || a.high >= b.low, unknown || a.low < b.high), a, b);
}

static Range arithmetic(Operator op, Range a, Range b)
{
    if (op == OP_ADD)
        return range_between(a.low + b.low, a.high + b.high);
    if (op == OP_SUBTRACT)
        return range_between(a.low - b.high, a.high - b.low);
    if (op != OP_MULTIPLY && (op != OP_DIVIDE || range_may_be_false(b)))
        return either(range_of_type(TYPE_NUMBER), (Range){.error = true});
    Range result = {0};
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.low : a.high, y = corner & 2 ? b.low : b.high;
        result = either(result, range_exactly(op == OP_MULTIPLY ? x * y : x / y));
        if (op == OP_DIVIDE) /* of whole numbers, it truncates */
            result = either(result, range_exactly(trunc(x / y)));
    }
    return result;
}

static Range binary(Operator op, Range a, Range b)
{
    switch (op) {
    case OP_ELVIS: {
        bool falls_back = a.undefined;
        a.undefined = false;
        return falls_back ? either(a, b) : a;
    }
    case OP_AND:
        return conjunction(a, b);
    case OP_OR:
        return negation(conjunction(negation(a), negation(b)));
    case OP_EQUAL:
        return strictly(equality(a, b), a, b);
    case OP_NOT_EQUAL:
        return negation(strictly(equality(a, b), a, b));
    case OP_IS:
        return identity(a, b);
    case OP_ISNT:
        return negation(identity(a, b));
    case OP_LESS:
        return less(a, b);
    case OP_GREATER:
        return less(b, a);
    case OP_LESS_EQUAL:
        return negation(less(b, a));
    case OP_GREATER_EQUAL:
        return negation(less(a, b));
    default:
        return strictly(arithmetic(op, a, b), a, b);
    }
}

static Range range_of_choice(const World *world, const Expr *choice)
{
    Range test = range_of(world, choice->children[0]);
    Range result = {.undefined = test.undefined, .error = test.error};
    if (range_may_be_true(test))
        result = either(result, range_of(world, choice->children[1]));
    if (range_may_be_false(test))
        result = either(result, range_of(world, choice->children[2]));
    return result;
}

/* max() and min() pass over what is undefined. */
static Range range_of_extreme(const World *world, const Expr *list, bool greatest)
{
    Range result = {.undefined = true};
    bool may_fail = false;
    for (uint32_t i = 0; i < list->count; i++) {
        Range item = range_of(world, list->children[i]), both = item;
        if (item.number && result.number)
            both = greatest ? range_between(MAX(item.low, result.low), MAX(item.high, result.high))
                            : range_between(MIN(item.low, result.low), MIN(item.high, result.high));
        both.undefined = false;
        both.number = item.number && result.number;
        if (result.undefined)
            both = either(both, (Range){.number = item.number, .low = item.low, .high = item.high});
        bool stays_undefined = result.undefined && item.undefined;
        result = item.undefined ? either(both, result) : both;
        result.undefined = stays_undefined;
        may_fail |= item.error;
    }
    result.error = may_fail;
    return result;
}

/* Puts the attributes of `expr` into `ad`, if the world gives each of them one value. */
static bool bind_attributes(const World *world, const Expr *expr, Ad *ad)
{
    if (expr->kind == EXPR_ATTR) {
        Range range = range_of_attribute(world, expr);
        if (!is_defined(range))
            return !range.error;
        bool one_string = range.string.ptr && !range.number;
        bool one_number = !range.other && range.low == range.high &&
                          range.low == trunc(range.low) && fabs(range.low) <= LARGEST;
        if (range.undefined || !(one_string || one_number))
            return false;
        ad_put(ad, expr->name,
               one_string ? value_string(range.string) : value_int((int64_t)range.low));
    }
    bool bound = expr->kind != EXPR_RECORD && !is_call(expr, "random");
    for (uint32_t i = 0; i < expr->count && bound; i++)
        bound = bind_attributes(world, expr->children[i], ad);
    return bound;
}

static Range range_of_call(const World *world, const Expr *call)
{
    if (is_call(call, "time"))
        return range_exactly(WORLD_NOW);
    const Expr *first = call->count ? call->children[0] : NULL;
    if (first && is_call(call, "isUndefined"))
        return identity(range_of(world, first), (Range){.undefined = true});
    if (first && first->kind == EXPR_LIST && (is_call(call, "max") || is_call(call, "min")))
        return range_of_extreme(world, first, is_call(call, "max"));
    if (first && only_rounds(call)) {
        Range inner = range_of(world, first);
        return strictly(inner.other ? anything : range_between(floor(inner.low), ceil(inner.high)),
                        inner, inner);
    }
    Arena *arena = world->checker->arena;
    Ad *ad = ad_new(arena, NULL);
    if (call->function && bind_attributes(world, call, ad))
        return range_of_value(expr_eval(
            &(Eval){.arena = arena, .my = ad, .target = ad, .now = (int64_t)WORLD_NOW}, call));
    return anything;
}

Range range_of(const World *world, const Expr *expr)
{
    expr = expr_skip_parens(expr);
    for (size_t i = 0; world->voided && i < world->voided->void_parts.count; i++) {
        const VoidPart *part = &world->voided->void_parts.items[i];
        if (part->node == expr)
            return (Range){.error = part->is_error, .undefined = !part->is_error};
    }
    if (is_choice(expr))
        return range_of_choice(world, expr);
    switch (expr->kind) {
    case EXPR_LITERAL:
        return range_of_value(expr->value);
    case EXPR_ATTR:
        return range_of_attribute(world, expr);
    case EXPR_CALL:
        return range_of_call(world, expr);
    case EXPR_BINARY:
        return binary(expr->op, range_of(world, expr->children[0]),
                      range_of(world, expr->children[1]));
    case EXPR_UNARY:
        return expr->op == OP_NOT ? negation(range_of(world, expr->children[0]))
               : expr->op == OP_MINUS
                   ? binary(OP_SUBTRACT, range_exactly(0), range_of(world, expr->children[0]))
                   : anything;
    case EXPR_SELECT: {
        /* Pinning NumHoldsByReason to a number pins each count within it. */
        Range whole = range_of(world, expr->children[0]);
        return whole.other ? anything : whole;
    }
    default:
        return anything;
    }
}

bool may_be_true(const World *world, const Expr *expr)
{
    return range_may_be_true(range_of(world, expr));
}

bool is_surely_true(const World *world, const Expr *expr)
{
    Range range = range_of(world, expr);
    return range.number && !range_may_be_false(range) && !range.undefined && !range.error &&
           !range.other;
}
