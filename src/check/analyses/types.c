/* Values of the wrong type: strings for numbers, numbers for conditions, == with UNDEFINED. */
#include "base/suggest.h"
#include "base/units.h"
#include "check/analyses/analyses.h"
#include "check/model/habits.h"
#include "check/model/linear.h"

static TypeSet type_of_operation(const Checker *checker, const Expr *expr)
{
    if (expr->op == OP_ELVIS)
        return type_of(checker, expr->children[0]) | type_of(checker, expr->children[1]);
    if (operator_compares(expr->op) || expr->op == OP_AND || expr->op == OP_OR ||
        expr->op == OP_NOT)
        return TYPE_BOOL;
    return TYPE_INT | TYPE_REAL;
}

TypeSet type_of(const Checker *checker, const Expr *expr)
{
    expr = expr_skip_parens(expr);
    if (is_choice(expr))
        return type_of(checker, expr->children[1]) | type_of(checker, expr->children[2]);
    const Expr *defined = expr->kind == EXPR_ATTR ? own_attribute(checker, expr) : NULL;
    if (defined && defined->kind == EXPR_LITERAL &&
        (checker->is_submit || !checker->has_startd_cron))
        expr = defined;
    const AttrInfo *info = expr->kind == EXPR_ATTR ? standard_attribute(checker, expr) : NULL;
    if (info)
        return info->type;
    if (expr->kind == EXPR_LITERAL && expr->value.type > VALUE_ERROR)
        return 1U << expr->value.type;
    if (expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY)
        return type_of_operation(checker, expr);
    if (expr->kind == EXPR_CALL && expr->function && expr->function->result)
        return expr->function->result;
    return expr->kind == EXPR_LIST ? TYPE_LIST : TYPE_ANY;
}

static bool is_undefined_literal(const Expr *expr)
{
    expr = expr_skip_parens(expr);
    return expr->kind == EXPR_LITERAL && expr->value.type == VALUE_UNDEFINED;
}

/* Offers what a quoted value would be without its quotes; a size loses its unit unless it is alone.
 */
static void propose_unquoted(Checker *checker, Finding *finding, Formula *formula,
                             const Expr *string)
{
    static const char *const states[] = {"", "Idle", "Running", "Removed", "Completed", "Held"};
    string = expr_skip_parens(string);
    if (string->kind != EXPR_LITERAL)
        return;
    Str text = string->value.string;
    Spot spot = spot_of_node(formula, string);
    int64_t number;
    for (size_t state = 1; state < COUNT_OF(states); state++)
        if (str_is(text, states[state]))
            propose(checker, finding, spot, EDIT_LIKELY, "%zu", state);
    bool is_size = size_parse(text, MIB, &number), alone = string == formula->expr;
    if (str_to_int(text, &number) || (alone && is_size && checker->is_submit))
        propose(checker, finding, spot, certain_unless_shared(spot), "%s", text.ptr);
    else if (alone && !is_size)
        propose(checker, finding, spot, EDIT_LIKELY, "%s", text.ptr);
}

/* A quoted value is blamed where it was written, which may be in a macro or an attribute. */
static Spot spot_of_string(const Checker *checker, Formula *formula, const Expr *string,
                           const Expr *operation)
{
    string = expr_skip_parens(string);
    Formula *own =
        string->kind == EXPR_ATTR ? map_get(&checker->attributes, string->name->text) : NULL;
    Spot spot = own && own->expr
                    ? spot_of_node(own, own->expr)
                    : spot_of_node(formula, string->kind == EXPR_LITERAL ? string : operation);
    spot.formula = formula;
    return spot;
}

/* All the values of the attributes that have only a few. */
static const char *values_of(const AttrInfo *info)
{
    static const char *const closed[][2] = {
        {"State", "Owner Unclaimed Matched Claimed Preempting Backfill Drained Shutdown Delete"},
        {"Activity", "Idle Busy Suspended Vacating Killing Benchmarking Retiring Cleaning Broken"},
        {"SlotType", "Static Partitionable Dynamic"},
        {"OpSys", "LINUX WINDOWS OSX macOS FREEBSD WINNT51 WINNT52 WINNT60 WINNT61"},
    };
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        if (strcmp(info->name, closed[i][0]) == 0)
            return closed[i][1];
    return NULL;
}

static bool has_word(const char *words, Str word, bool exactly)
{
    for (Str rest = str_from(words), each; str_next_token(&rest, " ", &each);)
        if (exactly ? str_equal(each, word) : str_equal_nocase(each, word))
            return true;
    return false;
}

/* A name of which nothing is known, so that it may be a word without its quotes. */
static bool is_unknown_name(Checker *checker, const Expr *word)
{
    if (word->kind != EXPR_ATTR || word->scope != SCOPE_ANY)
        return false;
    Str name = word->name->text;
    return !catalogue_find(name) && !map_get(&checker->attributes, name) &&
           !map_get(&checker->transformed, name) && !name_is_declared(checker, name) &&
           !macro_is_defined(&checker->scope, name) && !habit_meaning(HABIT_NO_VALUE, name) &&
           !(checker->is_submit && site_mentions(checker, name));
}

/* Activity == Busy. In a config, a job's own attribute may well stand there: Arch == WantedArch. */
static void check_bare_word(Checker *checker, Formula *formula, const AttrInfo *info,
                            const Expr *word)
{
    if (!is_unknown_name(checker, word))
        return;
    Str name = word->name->text;
    bool names_platform =
        str_starts_with(str_from(info->name), STR("OpSys")) || strcmp(info->name, "Arch") == 0;
    bool is_value = strcmp(info->name, "JobStatus") == 0
                        ? has_word("Idle Running Held Completed Removed Suspended", name, false)
                        : has_word(values_of(info), name, false) ||
                              (names_platform && ascii_is_digit(name.ptr[name.len - 1])) ||
                              (checker->is_submit && info->type == TYPE_STRING &&
                               !vocabulary_find(VOCABULARY_ATTRIBUTES, name) &&
                               (names_platform || strcmp(info->name, "Machine") == 0) &&
                               !str_starts_with_nocase(name, STR("MachineAttr")));
    if (is_value)
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_node(formula, word),
               "%s is read as the name of an attribute, which is UNDEFINED", name.ptr)
            ->advice =
            info->type == TYPE_STRING ? "a string needs quotes" : "JobStatus is a number";
}

/* State == "Busy", and OpSys =?= "Linux", where case counts. */
static void check_word(Checker *checker, Formula *formula, const Expr *node, const Expr *attribute,
                       const Expr *word)
{
    const AttrInfo *info =
        attribute->kind == EXPR_ATTR ? standard_attribute(checker, attribute) : NULL;
    if (!info)
        return;
    check_bare_word(checker, formula, info, word);
    bool exactly = node->op == OP_IS || node->op == OP_ISNT;
    if (values_of(info) && !is_ordering(node) && word->kind == EXPR_LITERAL &&
        word->value.type == VALUE_STRING && word->value.string.len && !formula->guessed &&
        !name_is_declared(checker, word->value.string) &&
        !has_word(values_of(info), word->value.string, exactly))
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot_of_node(formula, word),
               "%s is never \"%s\"%s: it is one of %s", info->name, word->value.string.ptr,
               exactly ? ", in that case" : "", values_of(info));
}

/* X isnt defined; X == null */
static bool check_false_keyword(Checker *checker, Formula *formula, const Expr *node,
                                const Expr *word)
{
    const char *meant = word->kind == EXPR_ATTR && !map_get(&checker->attributes, word->name->text)
                            ? habit_meaning(HABIT_NO_VALUE, word->name->text)
                            : NULL;
    bool exactly = node->op == OP_IS || node->op == OP_ISNT;
    if (!meant || (exactly && strcmp(meant, "absent") == 0))
        return false;
    report(checker, KIND_UNDEFINED_COMPARISON, SEVERITY_WARNING, spot_of_node(formula, node),
           "%s is no keyword but an UNDEFINED attribute, so this test in %s %s",
           word->name->text.ptr, formula->name,
           exactly ? "says the opposite of what it seems to" : "is never true")
        ->advice = "write `is undefined` or `isnt undefined`";
    return true;
}

/* RequestMemory * (3 / 2) */
static void check_fraction(Checker *checker, Formula *formula, const Expr *division)
{
    const Expr *top = expr_skip_parens(division->children[0]),
               *bottom = expr_skip_parens(division->children[1]);
    if (top->kind != EXPR_LITERAL || bottom->kind != EXPR_LITERAL || top->value.type != VALUE_INT ||
        bottom->value.type != VALUE_INT || bottom->value.integer <= 0)
        return;
    int64_t quotient = top->value.integer / bottom->value.integer;
    if (quotient >= 10 || top->value.integer % bottom->value.integer == 0)
        return;
    Finding *finding =
        report(checker, KIND_INTEGER_DIVISION, SEVERITY_WARNING, spot_of_node(formula, division),
               "whole numbers divide to a whole number, so this is %lld", (long long)quotient);
    propose(checker, finding, spot_of_node(formula, top), EDIT_LIKELY, "%lld.0",
            (long long)top->value.integer);
}

static void report_undefined_comparison(Checker *checker, Formula *formula, const Expr *node)
{
    size_t sign = operator_offset(formula, node);
    Finding *finding =
        report(checker, KIND_UNDEFINED_COMPARISON, SEVERITY_ERROR, spot_of_node(formula, node),
               "%s against undefined is itself always UNDEFINED, so this test in %s is never true",
               operator_text(node->op), formula->name);
    propose(checker, finding, spot_in(formula, sign, sign + 2), EDIT_CERTAIN, "%s",
            operator_text(node->op == OP_EQUAL ? OP_IS : OP_ISNT));
}

static void check_comparison(Checker *checker, Formula *formula, const Expr *node)
{
    const Expr *left = expr_skip_parens(node->children[0]),
               *right = expr_skip_parens(node->children[1]);
    if ((node->op == OP_EQUAL || node->op == OP_NOT_EQUAL) &&
        (is_undefined_literal(left) || is_undefined_literal(right))) {
        report_undefined_comparison(checker, formula, node);
        return;
    }
    if (check_false_keyword(checker, formula, node, right) ||
        check_false_keyword(checker, formula, node, left))
        return;
    check_word(checker, formula, node, left, right);
    check_word(checker, formula, node, right, left);
    TypeSet left_type = type_of(checker, left), right_type = type_of(checker, right);
    TypeSet other = left_type == TYPE_STRING ? right_type : left_type;
    if ((left_type != TYPE_STRING && right_type != TYPE_STRING) || (other & ~(TypeSet)TYPE_NUMBER))
        return;
    bool strict = node->op == OP_IS || node->op == OP_ISNT;
    if (!strict)
        formula_note_void(checker, formula, node, true);
    Finding *finding =
        report(checker, KIND_TYPE_MISMATCH, strict ? SEVERITY_WARNING : SEVERITY_ERROR,
               spot_of_string(checker, formula, left_type == TYPE_STRING ? left : right, node),
               "this compares a string with a number, so in %s it is always %s", formula->name,
               !strict             ? "ERROR"
               : node->op == OP_IS ? "false"
                                   : "true");
    propose_unquoted(checker, finding, formula, left_type == TYPE_STRING ? left : right);
}

void check_operand_types(Checker *checker, Formula *formula, const Expr *node, const Expr *parent)
{
    (void)parent;
    if ((node->kind != EXPR_BINARY && node->kind != EXPR_UNARY) || node->op == OP_ELVIS)
        return;
    if (operator_compares(node->op)) {
        check_comparison(checker, formula, node);
        return;
    }
    if (node->op == OP_DIVIDE)
        check_fraction(checker, formula, node);
    for (uint32_t i = 0; i < node->count; i++) {
        if (type_of(checker, node->children[i]) != TYPE_STRING)
            continue;
        bool is_logic = node->op == OP_AND || node->op == OP_OR;
        formula_note_void(checker, formula, is_logic ? expr_skip_parens(node->children[i]) : node,
                          true);
        Finding *finding = report(checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR,
                                  spot_of_string(checker, formula, node->children[i], node),
                                  "%s cannot be applied to a string, so in %s this is ERROR",
                                  operator_text(node->op), formula->name);
        if (node->op == OP_ADD)
            finding->advice = "strings are joined by strcat()";
        propose_unquoted(checker, finding, formula, node->children[i]);
        return;
    }
}

/* START = yes */
static void check_truth_word(Checker *checker, Formula *formula, const Expr *word)
{
    Str name = word->name->text;
    const char *meant = habit_meaning(HABIT_TRUTH, name);
    if (!meant)
        meant = edit_distance(name, STR("true")) == 1    ? "true"
                : edit_distance(name, STR("false")) == 1 ? "false"
                                                         : NULL;
    Spot spot = spot_of_node(formula, word);
    if (meant)
        propose(checker,
                report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                       "%s is read as the name of an attribute, so %s is UNDEFINED", name.ptr,
                       formula->name),
                spot, EDIT_LIKELY, "%s", meant);
}

/* A choice is judged by each of its branches. */
static void check_result(Checker *checker, Formula *formula, const Expr *result)
{
    const Expr *bare = expr_skip_parens(result);
    if (is_choice(bare)) {
        check_result(checker, formula, bare->children[1]);
        check_result(checker, formula, bare->children[2]);
        return;
    }
    if (role_info(formula->role)->type == TYPE_BOOL && is_unknown_name(checker, bare))
        check_truth_word(checker, formula, bare);
    TypeSet wanted = role_info(formula->role)->type, given = type_of(checker, bare);
    Spot spot = spot_of_node(formula, bare);
    if (wanted == TYPE_STRING && !(given & TYPE_STRING)) {
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
               "%s must be a string, so the default text is used instead", formula->name);
    } else if (wanted != TYPE_ANY && wanted != TYPE_STRING && given == TYPE_STRING) {
        formula_note_void(checker, formula, bare, true);
        Finding *finding = report(checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR, spot,
                                  "this is a string, and %s must be a %s", formula->name,
                                  wanted == TYPE_BOOL ? "condition" : "number");
        propose_unquoted(checker, finding, formula, bare);
    } else if (wanted == TYPE_BOOL && !(given & TYPE_BOOL) && bare->kind != EXPR_LITERAL &&
               !formula->faulty) {
        report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
               "this is not a condition: %s takes any number but 0 for true", formula->name);
    }
}

/* +AccountingGroup = physics.ada; or, for STARTD_ATTRS to publish, Site = north-2 */
static void check_quoting(Checker *checker, Formula *formula)
{
    const Expr *word = formula->expr;
    while (word->kind == EXPR_SELECT ||
           (is_operation(word, OP_SUBTRACT) && str_find_char(node_text(formula, word), ' ') < 0))
        word = word->children[0];
    if (formula->faulty || formula->guessed || !formula->published_in ||
        !is_unknown_name(checker, word) || vocabulary_find(VOCABULARY_ATTRIBUTES, word->name->text))
        return;
    const char *truth = word == formula->expr ? habit_meaning(HABIT_TRUTH, word->name->text) : NULL;
    Spot spot = spot_of_node(formula, formula->expr);
    Finding *finding = report(checker, KIND_TYPE_MISMATCH, SEVERITY_WARNING, spot,
                              "without quotes this is the name of an attribute, so %s is UNDEFINED",
                              formula->name);
    propose(checker, finding, spot, EDIT_LIKELY, "%s",
            truth
                ?: arena_printf(checker->arena, "\"" STR_FMT "\"",
                                STR_ARG(node_text(formula, formula->expr))));
}

/* HTCondor evaluates a few such knobs against an ad, and only their own code says which. */
static bool reads_an_ad(const Checker *checker, const Expr *expr)
{
    bool found =
        expr->kind == EXPR_ATTR && (expr->scope != SCOPE_ANY || catalogue_find(expr->name->text) ||
                                    name_is_declared(checker, expr->name->text));
    for (uint32_t i = 0; i < expr->count && !found; i++)
        found = reads_an_ad(checker, expr->children[i]);
    return found || is_call(expr, "time") || is_call(expr, "random");
}

static void check_constant(Checker *checker, Formula *formula)
{
    const Expr *expr = formula->expr;
    double value;
    if (formula->partial || constant_value(checker, expr, &value) || reads_an_ad(checker, expr))
        return;
    Spot spot = spot_of_node(formula, expr);
    Finding *finding = report(
        checker, KIND_TYPE_MISMATCH, SEVERITY_ERROR, spot,
        "%s must be a number, true or false, and this evaluates to none of them", formula->name);
    const char *truth =
        expr->kind == EXPR_ATTR ? habit_meaning(HABIT_TRUTH, expr->name->text) : NULL;
    if (truth)
        propose(checker, finding, spot, EDIT_CERTAIN, "%s", truth);
    else if (expr->kind == EXPR_ATTR && macro_is_defined(&checker->scope, expr->name->text))
        propose(checker, finding, spot, EDIT_CERTAIN, "$(%s)", expr->name->text.ptr);
    else if (type_of(checker, expr) == TYPE_STRING)
        propose_unquoted(checker, finding, formula, expr);
}

void check_result_type(Checker *checker, Formula *formula)
{
    if (formula->role == ROLE_CONSTANT)
        check_constant(checker, formula);
    else if (formula->role == ROLE_ATTRIBUTE)
        check_quoting(checker, formula);
    else
        check_result(checker, formula, formula->expr);
}
