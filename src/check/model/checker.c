#include "check/model/checker.h"

#include "config/knobs.h"

enum { MAX_FINDINGS_PER_SEVERITY = 500 };

/* In place of a finding's position. */
#define SILENCED SIZE_MAX

Checker checker_new(Arena *arena, MacroSet *set, const Config *site, Extent extent, bool is_submit)
{
    Checker checker = {.arena = arena,
                       .arena_bytes_before = arena_bytes(arena),
                       .scope = {.set = set},
                       .is_submit = is_submit,
                       .site = site,
                       .transform_macros = {.ignore_case = true, .arena = arena},
                       .extent = extent,
                       .site_extent = extent,
                       .site_words = {.ignore_case = true, .arena = arena},
                       .attributes = {.ignore_case = true, .arena = arena},
                       .formulas_by_name = {.ignore_case = true, .arena = arena},
                       .transformed = {.ignore_case = true, .arena = arena},
                       .mentions = {.ignore_case = true, .arena = arena},
                       .reported = {.arena = arena}};
    VEC_EACH(notice, &set->notices)
        checker.has_unread |=
            notice->kind == NOTICE_SKIPPED_COMMAND || notice->kind == NOTICE_UNREADABLE;
    if (checker.has_unread)
        checker.extent = EXTENT_FRAGMENT;
    Error ignored;
    if (site && config_is_set(site, "PLIMSOLL_CHECK_DECLARE"))
        (void)config_list(site, "PLIMSOLL_CHECK_DECLARE", &checker.declared, &ignored);
    if (site && config_is_set(site, "PLIMSOLL_CHECK_IGNORE"))
        (void)config_list(site, "PLIMSOLL_CHECK_IGNORE", &checker.ignored, &ignored);
    VEC_EACH(each, &set->assignments)
        if (macro_text_place(&(*each)->value, SIZE_MAX).line > (*each)->place.line)
            VEC_PUSH_IN(arena, &checker.long_statements, *each);
    return checker;
}

bool name_is_declared(const Checker *checker, Str name)
{
    VEC_EACH(pattern, &checker->declared)
        if (knob_pattern_covers(pattern->ptr, name))
            return true;
    return str_find(name, STR(STAND_IN)) >= 0;
}

static int compare_findings(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    MacroPlace at_a = macro_place_written(a->place), at_b = macro_place_written(b->place);
    int order = strcmp(at_a.source ? at_a.source->name : "", at_b.source ? at_b.source->name : "");
    if (order == 0)
        order = (at_a.offset > at_b.offset) - (at_a.offset < at_b.offset);
    if (order == 0)
        order = (int)b->severity - (int)a->severity;
    return order ? order : strcmp(a->kind, b->kind);
}

static bool share_line(const Finding *a, const Finding *b)
{
    MacroPlace at_a = macro_place_written(a->place), at_b = macro_place_written(b->place);
    return at_a.source == at_b.source && at_a.line == at_b.line;
}

Findings checker_finish(Checker *checker, SettingStates *states)
{
    for (size_t i = 0; i < checker->findings.count; i++) {
        Finding *finding = &checker->findings.items[i];
        const Formula *formula = checker->erring.items[i];
        finding->stops_pool &= !formula || !formula_works(checker, formula);
    }
    VEC_EACH(each, &checker->expanded)
        if (states)
            VEC_PUSH_IN(checker->arena, states,
                        (SettingState){(*each)->name, (*each)->text.text,
                                       formula_works(checker, *each), (*each)->faulty});
    VEC_SORT(&checker->findings, compare_findings);
    VEC_EACH(later, &checker->findings)
        for (Finding *earlier = later;
             earlier != checker->findings.items && share_line(--earlier, later);)
            later->repeats |= strcmp(earlier->message, later->message) == 0;
    return checker->findings;
}

Spot spot_in_text(const MacroText *text, size_t start, size_t end)
{
    const MacroPiece *piece = macro_text_piece(text, start);
    if (!piece)
        return (Spot){0};
    size_t piece_end = piece < &VEC_LAST(&text->pieces) ? piece[1].start : text->text.len;
    Spot spot = piece->computed ? spot_of_reference(piece->place)
                                : (Spot){.place = macro_text_place(text, start),
                                         .length = MAX(MIN(end, piece_end), start) - start};
    spot.whole = !piece->computed && end <= piece_end;
    spot.via = piece->via;
    return spot;
}

Spot spot_in(Formula *formula, size_t start, size_t end)
{
    Spot spot = spot_in_text(&formula->text, start, end);
    spot.formula = formula;
    return spot;
}

size_t operator_offset(const Formula *formula, const Expr *node)
{
    if (node->kind == EXPR_UNARY)
        return node->start;
    Str after = str_trim_left(str_skip(formula->text.text, node->children[0]->end));
    return (size_t)(after.ptr - formula->text.text.ptr);
}

/* An operation on pieces from several macros belongs to whoever wrote its operator. */
Spot spot_of_node(Formula *formula, const Expr *node)
{
    Spot spot = spot_in(formula, node->start, node->end);
    if (spot.whole || (node->kind != EXPR_BINARY && node->kind != EXPR_TERNARY))
        return spot;
    size_t sign = operator_offset(formula, node);
    const MacroPiece *piece = macro_text_piece(&formula->text, sign);
    spot = spot_in(formula, piece ? MAX(piece->start, node->start) : sign, node->end);
    spot.whole = false;
    return spot;
}

Spot spot_of_name(const MacroAssignment *assignment)
{
    Spot spot = {.place = assignment->place, .length = assignment->name.len};
    if (str_starts_with(spot_text(spot), STR("+")))
        spot.length -= strlen("MY.") - strlen("+");
    spot.whole = str_find_char(spot_text(spot), '$') < 0;
    return spot;
}

Spot spot_of_value(const MacroAssignment *assignment)
{
    return spot_in_text(&assignment->value, 0, assignment->value.text.len);
}

Spot spot_of_formula(Formula *formula)
{
    Spot spot = formula->place.source ? (Spot){.place = formula->place, .length = 1}
                                      : spot_of_name(formula->assignment);
    spot.formula = formula;
    return spot;
}

Spot spot_of_reference(MacroPlace place)
{
    Str rest = place.source ? str_skip(place.source->text, place.offset) : STR("");
    int depth = 0;
    for (size_t i = 0; i < rest.len && rest.ptr[i] != '\n'; i++) {
        depth += rest.ptr[i] == '(';
        if (rest.ptr[i] == ')' && --depth == 0)
            return (Spot){.place = place, .length = i + 1, .whole = true};
    }
    return (Spot){.place = place, .length = 1};
}

Str spot_text(Spot spot)
{
    if (!spot.place.source)
        return STR("");
    return str_slice(spot.place.source->text, spot.place.offset, spot.place.offset + spot.length);
}

/* Only a statement of several lines can begin on another line than `place`. */
static MacroPlace statement_start(const Checker *checker, MacroPlace place)
{
    VEC_EACH(each, &checker->long_statements) {
        MacroPlace start = (*each)->place, end = macro_text_place(&(*each)->value, SIZE_MAX);
        if (start.source == place.source && start.line <= place.line && place.line <= end.line)
            return start;
    }
    return place;
}

static bool is_ignored(const Checker *checker, const char *kind)
{
    VEC_EACH(ignored, &checker->ignored)
        if (str_is(*ignored, kind))
            return true;
    return false;
}

/* Looks through the comments just above a statement for "# plimsoll: ignore KIND, KIND". */
static bool is_silenced(MacroPlace statement, const char *kind)
{
    for (Str line = macro_place_line(statement); statement.line > 1; statement.line--) {
        statement.offset = (uint32_t)(line.ptr - statement.source->text.ptr) - 1;
        line = macro_place_line(statement);
        Str comment = str_trim(line), word;
        if (!str_starts_with(comment, STR("#")))
            return false;
        if (!str_next_token(&comment, "#: \t", &word) || !str_is(word, "plimsoll") ||
            !str_next_token(&comment, ": \t", &word) || !str_is(word, "ignore"))
            continue;
        while (str_next_token(&comment, ", \t", &word))
            if (str_is(word, kind))
                return true;
    }
    return false;
}

/* One macro is expanded into many rules, and its faults are reported once, at their worst. */
static Finding *find_slot(Checker *checker, Kind kind, Severity severity, MacroPlace written)
{
    uintptr_t key[] = {kind, (uintptr_t)written.source, written.offset};
    size_t *position = map_get(&checker->reported, MAP_KEY(key));
    if (position) {
        Finding *earlier = *position == SILENCED ? NULL : &checker->findings.items[*position];
        return earlier && earlier->severity < severity ? earlier : NULL;
    }
    if (checker->counts[severity] >= MAX_FINDINGS_PER_SEVERITY)
        return NULL;
    position = arena_copy(checker->arena, &checker->findings.count, sizeof *position);
    map_put(&checker->reported, arena_str(checker->arena, MAP_KEY(key)), position);
    MacroPlace statement = statement_start(checker, written);
    const char *name = all_kinds[kind].name;
    if (is_ignored(checker, name) || is_silenced(statement, name) || is_silenced(written, name)) {
        *position = SILENCED;
        return NULL;
    }
    checker->counts[severity]++;
    VEC_PUSH_IN(checker->arena, &checker->erring, NULL);
    VEC_PUSH_IN(checker->arena, &checker->findings, (Finding){.statement = statement});
    return &VEC_LAST(&checker->findings);
}

Finding *report(Checker *checker, Kind kind, Severity severity, Spot spot, const char *format, ...)
{
    Formula *formula = spot.formula;
    if (formula) {
        formula->faulty |= severity >= SEVERITY_WARNING;
        formula->broken |= severity == SEVERITY_ERROR;
        if (!spot.place.source)
            spot = spot_of_name(formula->assignment);
    }
    Finding *finding = find_slot(checker, kind, severity, macro_place_written(spot.place));
    if (!finding)
        return &checker->dropped;

    checker->erring.items[finding - checker->findings.items] = formula;
    va_list arguments;
    va_start(arguments, format);
    *finding = (Finding){
        .severity = severity,
        .kind = all_kinds[kind].name,
        .message = arena_vprintf(checker->arena, format, arguments),
        .place = spot.place,
        .length = spot.length,
        .statement = finding->statement,
        .via = spot.via,
        .rule = formula ? formula->name : NULL,
        .stops_pool = severity == SEVERITY_ERROR && all_kinds[kind].unevaluable &&
                      !checker->is_submit && (!formula || formula->is_policy),
    };
    va_end(arguments);
    return finding;
}

void propose(Checker *checker, Finding *finding, Spot spot, Certainty certainty, const char *format,
             ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(checker->arena, format, arguments);
    va_end(arguments);
    if (spot.whole && spot.place.line && spot.place.source->kind != SOURCE_TEMPLATE)
        finding->edit = (Edit){spot.place, spot.length, text, certainty == EDIT_CERTAIN};
    else if (*text)
        finding->advice = arena_printf(checker->arena, "write %s", text);
}
