/* Text that is not what its writer took it for: comments, units and pasted quotes. */
#include "base/units.h"
#include "base/utf8.h"
#include "check/analyses/analyses.h"
#include "config/knobs.h"

/* The offset of the first byte from `at` on that is outside a string. */
static size_t skip_string(Str text, size_t at)
{
    while (at < text.len && text.ptr[at] == '"') {
        for (at++; at < text.len && text.ptr[at] != '"'; at++)
            at += text.ptr[at] == '\\' && at + 1 < text.len && text.ptr[at + 1] == '"';
        at++;
    }
    return MIN(at, text.len);
}

#define EACH_CODE_BYTE(at, text)                                                                   \
    for (size_t at = skip_string(text, 0); /* NOLINT(bugprone-macro-parentheses) */                \
         (at) < (text).len; (at) = skip_string(text, (at) + 1))

bool is_in_string(Str text, size_t offset)
{
    EACH_CODE_BYTE(at, text)
    if (at >= offset)
        return at > offset;
    return true;
}

static bool explain_lookalikes(Checker *checker, Formula *formula, Severity severity)
{
    Str text = formula->text.text;
    bool found = false;
    EACH_CODE_BYTE(at, text)
    {
        size_t offset;
        const Lookalike *lookalike =
            (unsigned char)text.ptr[at] < 0xC0
                ? NULL
                : utf8_find_lookalike(str_slice(text, at, at + 3), &offset);
        if (!lookalike || offset)
            continue;
        /* In an expression, plain single quotes would make the name of an attribute. */
        bool quotes_string = severity == SEVERITY_ERROR && strcmp(lookalike->plain, "'") == 0;
        Spot spot = spot_in(formula, at, at + lookalike->bytes.len);
        Finding *finding =
            report(checker, KIND_SMART_QUOTES, severity, spot, "this is a %s, which %s %s",
                   lookalike->name, formula->name,
                   severity == SEVERITY_ERROR ? "cannot parse" : "takes as an ordinary letter");
        propose(checker, finding, spot, severity == SEVERITY_ERROR ? EDIT_CERTAIN : EDIT_LIKELY,
                "%s", quotes_string ? "\"" : lookalike->plain);
        found = true;
    }
    return found;
}

/* The fix keeps the comment, on a line of its own above. */
static void report_comment(Checker *checker, Formula *formula, size_t at, Severity severity)
{
    Spot spot = spot_in(formula, at, formula->text.text.len);
    Finding *finding =
        report(checker, KIND_TRAILING_COMMENT, severity, spot,
               "a comment needs a line of its own: this one becomes part of %s%s", formula->name,
               severity == SEVERITY_ERROR ? ", which then does not parse" : "");
    if (!spot.place.line || finding->statement.source != spot.place.source)
        return;
    Str line = macro_place_line(spot.place);
    size_t column = (size_t)(spot_text(spot).ptr - line.ptr);
    if (finding->statement.line != spot.place.line || str_ends_with(str_trim(line), STR("\\")))
        return;
    Spot whole_line = {.place = spot.place, .length = line.len, .whole = true};
    whole_line.place.offset -= (uint32_t)column;
    propose(checker, finding, whole_line, severity == SEVERITY_ERROR ? EDIT_CERTAIN : EDIT_LIKELY,
            STR_FMT "%s" STR_FMT, STR_ARG(str_skip(line, column)),
            line.ptr[line.len] == '\r' ? "\r\n" : "\n",
            STR_ARG(str_trim_right(str_slice(line, 0, column))));
}

/* Gives the text before the first comment, which is all of it if there is none. */
static Str explain_comment(Checker *checker, Formula *formula, Severity severity)
{
    Str text = formula->text.text;
    bool takes_any_word =
        str_is(str_from(formula->name), "arguments") || str_is(str_from(formula->name), "shell");
    EACH_CODE_BYTE(at, text)
    {
        bool spaced = at > 0 && ascii_is_space(text.ptr[at - 1]) &&
                      (at + 1 == text.len || ascii_is_space(text.ptr[at + 1]) || !takes_any_word);
        if (text.ptr[at] == '#' && (spaced || severity == SEVERITY_ERROR)) {
            report_comment(checker, formula, at, severity);
            return str_slice(text, 0, at);
        }
    }
    return text;
}

static bool is_size_knob(const Formula *formula)
{
    const Knob *knob = knob_find(str_from(formula->name));
    return knob && (knob->type == KNOB_MIB || knob->type == KNOB_KIB);
}

/* The unit of the size attribute that is nearest to `at`, which a number there must be in. */
static int64_t unit_near(const Formula *formula, size_t at)
{
    int64_t unit =
        formula->role == ROLE_DISK || str_is(str_from(formula->name), "DISK") ? KIB : MIB;
    size_t nearest = SIZE_MAX;
    Str text = formula->text.text;
    for (Str rest = text, word; str_next_token(&rest, " \t\n()<>=!*/+-&|?:,.{}", &word);) {
        const AttrInfo *info = catalogue_find(word);
        size_t start = (size_t)(word.ptr - text.ptr);
        size_t distance = start < at ? at - start - word.len : start - at;
        if (info && (info->unit == UNIT_KIB || info->unit == UNIT_MIB) && distance < nearest) {
            nearest = distance;
            unit = info->unit == UNIT_KIB ? KIB : MIB;
        }
    }
    return unit;
}

/* Whether a size command takes its value from this macro, which is then right to have a unit. */
static bool also_gives_size(const Checker *checker, const MacroLink *link)
{
    if (!link || !checker->is_submit)
        return false;
    if (macro_find_live(&checker->scope, link->name) ||
        str_starts_with_nocase(link->name, STR("request")))
        return true;
    const char *reference = arena_printf(checker->arena, "$(%s)", link->name.ptr);
    VEC_EACH(each, &checker->scope.set->assignments)
        if (str_starts_with_nocase((*each)->name, STR("request")) &&
            str_is((*each)->value.text, reference))
            return true;
    return false;
}

static void report_unit(Checker *checker, Formula *formula, size_t start, size_t end)
{
    Str written = str_slice(formula->text.text, start, end);
    int64_t unit = unit_near(formula, start), number = 0;
    size_parse(written, unit, &number);
    Spot spot = spot_in(formula, start, end);
    if (also_gives_size(checker, spot.via)) {
        const MacroLink *link = spot.via;
        spot = spot_of_reference(link->place);
        spot.via = link->outer;
        spot.formula = formula;
    }
    bool works_here = formula->role == ROLE_RETRY ||
                      (is_size_knob(formula) && written.len == str_trim(formula->text.text).len);
    if (works_here && str_starts_with_nocase(str_from(formula->name), STR("PLIMSOLL_")))
        return;
    Finding *finding = report(
        checker, KIND_UNIT_SUFFIX, works_here ? SEVERITY_WARNING : SEVERITY_ERROR, spot,
        works_here ? "HTCondor refuses the unit of " STR_FMT " in %s, though plimsoll reads it"
                   : "expressions have no units, so " STR_FMT " keeps %s from parsing",
        STR_ARG(written), formula->name);
    propose(checker, finding, spot, EDIT_LIKELY, "%lld", (long long)number);
}

static size_t skip_while(Str text, size_t at, bool (*test)(char))
{
    while (at < text.len && test(text.ptr[at]))
        at++;
    return at;
}

static bool is_numeral(char c)
{
    return ascii_is_digit(c) || c == '.';
}

static bool explain_units(Checker *checker, Formula *formula, Str text)
{
    enum { MOST_REPORTED = 20 };
    int found = 0;
    EACH_CODE_BYTE(at, text)
    {
        if (!ascii_is_digit(text.ptr[at]) ||
            (at && (ascii_is_word(text.ptr[at - 1]) || text.ptr[at - 1] == '.')))
            continue;
        size_t unit = skip_while(text, skip_while(text, at, is_numeral), ascii_is_space);
        size_t end = skip_while(text, unit, ascii_is_word);
        int64_t size;
        if (end > unit && ascii_is_alpha(text.ptr[unit]) && ascii_lower(text.ptr[unit]) != 'e' &&
            size_parse(str_slice(text, at, end), MIB, &size) && found++ < MOST_REPORTED)
            report_unit(checker, formula, at, end);
    }
    return found > 0;
}

/* The offset of a bracket that has no partner within the macro that holds it, or -1. */
static ptrdiff_t unbalanced_bracket(const Formula *formula)
{
    Str text = formula->text.text;
    AUTO_VEC VEC(size_t) open = {0};
    ptrdiff_t stray = -1;
    EACH_CODE_BYTE(at, text)
    {
        if (text.ptr[at] == '(')
            VEC_PUSH(&open, at);
        if (text.ptr[at] != ')')
            continue;
        if (open.count == 0)
            return stray >= 0 ? stray : (ptrdiff_t)at;
        size_t partner = open.items[--open.count];
        const MacroLink *inner = spot_in_text(&formula->text, at, at).via;
        const MacroLink *outer = spot_in_text(&formula->text, partner, partner).via;
        if (stray < 0 && inner != outer)
            stray = (ptrdiff_t)(inner && inner->outer == outer ? at : partner);
    }
    return open.count == 0 ? -1 : stray >= 0 ? stray : (ptrdiff_t)open.items[0];
}

static void report_parse_error(Checker *checker, Formula *formula, const Error *error)
{
    Str text = str_trim_right(formula->text.text);
    ptrdiff_t bracket = unbalanced_bracket(formula);
    size_t at = bracket >= 0 ? (size_t)bracket : MIN(expr_error_offset(error), text.len - 1);
    Spot spot = spot_in(formula, at, at + 1);

    /* A macro that ends too soon trips the parser only on the text after it. */
    size_t last = str_trim_right(str_slice(text, 0, at)).len;
    Spot ending = spot_in(formula, last ? last - 1 : 0, last);
    if (bracket < 0 && last && strchr("&|<>=+-*/?:!", text.ptr[last - 1]) && ending.via &&
        ending.via->outer == spot.via)
        spot = ending;
    for (size_t back = at;
         back > 0 && spot.place.source && spot.place.source->kind == SOURCE_TEMPLATE; back--) {
        Spot before = spot_in(formula, back - 1, back);
        if (before.place.source && before.place.source->kind != SOURCE_TEMPLATE)
            spot = before;
    }
    Finding *finding =
        report(checker, KIND_SYNTAX_ERROR, SEVERITY_ERROR, spot, "%s does not parse: %s",
               formula->name, bracket >= 0 ? "this bracket has no partner" : error->message);
    bool lone_equals =
        text.ptr[at] == '=' && at > 0 && text.ptr[at - 1] == ' ' && text.ptr[at + 1] == ' ';
    if (lone_equals)
        propose(checker, finding, spot, EDIT_LIKELY, "==");
    else if (role_info(formula->role)->type == TYPE_STRING && str_find_char(text, '"') < 0)
        propose(checker, finding, spot_of_value(formula->assignment), EDIT_LIKELY,
                "\"" STR_FMT "\"", STR_ARG(formula->assignment->value.text));
}

void explain_syntax(Checker *checker, Formula *formula, const Error *error)
{
    bool explained = explain_flaws(checker, formula, error != NULL);
    if (!error)
        return;
    Str code = explain_comment(checker, formula, SEVERITY_ERROR);
    bool commented = code.len < formula->text.text.len;
    int64_t size;
    if (commented && checker->is_submit && size_parse(code, MIB, &size))
        return;
    explained |= commented || explain_lookalikes(checker, formula, SEVERITY_ERROR);
    if (!explain_units(checker, formula, code) && !explained)
        report_parse_error(checker, formula, error);
}

void check_plain_text(Checker *checker, Formula *setting)
{
    check_macros_of_text(checker, setting);
    Str name = str_from(setting->name);
    bool is_prose = str_is(name, "batch_name") || str_is(name, "description") ||
                    str_ends_with_nocase(name, STR("notes"));
    if (!is_prose &&
        explain_comment(checker, setting, SEVERITY_WARNING).len == setting->text.text.len)
        explain_lookalikes(checker, setting, SEVERITY_WARNING);
}
