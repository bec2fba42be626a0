/* Statements that the reader stumbled on, and assignments that a later one throws away. */
#include "base/units.h"
#include "check/analyses/analyses.h"
#include "check/model/linear.h"
#include "macro/expand.h"

#include <stdio.h>

/* Whether a statement that failed might not, given a variable or a macro that is set elsewhere. */
static bool depends_on_macros(Checker *checker, Str line)
{
    MacroText text;
    Error ignored;
    line = str_trim(line);
    if (str_starts_with_nocase(line, STR("error")) || str_find(line, STR("$ENV(")) >= 0 ||
        !macro_expand_text(&checker->scope, &(MacroText){.text = line}, checker->arena, &text,
                           &ignored))
        return true;
    Str statement = {0};
    str_next_token(&line, "=", &statement);
    VEC_EACH(flaw, &text.flaws)
        if (flaw->kind == FLAW_UNDEFINED && str_find(statement, flaw->written) >= 0)
            return true;
    return false;
}

static void report_notice(Checker *checker, const MacroNotice *notice)
{
    Str line = macro_place_line(notice->place), text = notice->text;
    Spot spot = {.place = notice->place};
    if (notice->place.source)
        spot.length =
            (size_t)(line.ptr + line.len - notice->place.source->text.ptr) - notice->place.offset;
    switch (notice->kind) {
    case NOTICE_ERROR:
        report(checker, KIND_SYNTAX_ERROR,
               depends_on_macros(checker, line) ? unless_unseen(checker, SEVERITY_ERROR)
                                                : SEVERITY_ERROR,
               spot, STR_FMT, STR_ARG(text));
        break;
    case NOTICE_WARNING:
        report(checker, KIND_FILE_WARNING, SEVERITY_NOTE, spot, "the file warns: " STR_FMT,
               STR_ARG(text));
        break;
    case NOTICE_SKIPPED_COMMAND:
        report(checker, KIND_NOT_READ, SEVERITY_NOTE, spot,
               "skipped the command '" STR_FMT "', so what it sets is unknown", STR_ARG(text))
            ->advice = "--allow-commands runs it";
        break;
    case NOTICE_UNREADABLE:
        report(checker, KIND_NOT_READ,
               checker->site_extent == EXTENT_WHOLE ? SEVERITY_WARNING : SEVERITY_NOTE, spot,
               STR_FMT "; unless it exists where this is used, nothing will load", STR_ARG(text));
        break;
    case NOTICE_INNER_COMMENT:
        report(checker, KIND_CONTINUED_COMMENT, SEVERITY_WARNING, spot,
               "HTCondor ends the continued line at this comment, and adds its last character to "
               "the value")
            ->advice = "move the comment above the statement, or end it with a backslash";
        break;
    case NOTICE_ODD_ASSIGNMENT:
        spot.length = text.len;
        report(checker, KIND_SYNTAX_ERROR, SEVERITY_WARNING, spot,
               "'" STR_FMT "' is ignored: this is a plain assignment to the word before it",
               STR_ARG(text))
            ->advice = str_starts_with(text, STR("+"))
                           ? "HTCondor appends with += only from 25.11 on; see --htcondor-version"
                           : NULL;
        break;
    }
}

static ShortText series_text(int series)
{
    ShortText text;
    (void)snprintf(text.text, sizeof text.text, "%d.%d", series / 100, series % 100);
    return text;
}

/* With no release named, a name that is gone is worth a note, and a new one nothing. */
void check_version(Checker *checker, Spot spot, const KnownName *known)
{
    const MacroSet *set = checker->site->macros;
    if (!known || (set->version ? known_in_series(known, macro_series(set)) : !known->last_series))
        return;
    bool is_newer = set->version && macro_series(set) < known->first_series;
    report(checker, KIND_WRONG_VERSION, set->version ? SEVERITY_WARNING : SEVERITY_NOTE, spot,
           "HTCondor has %s only %s %s", known->name, is_newer ? "from" : "up to",
           series_text(is_newer ? known->first_series : known->last_series).text);
}

void check_notices(Checker *checker)
{
    VEC_EACH(notice, &checker->scope.set->notices)
        report_notice(checker, notice);
    VEC_EACH(source, &checker->scope.set->sources)
        if ((*source)->kind == SOURCE_TEMPLATE && (*source)->parent.source->kind != SOURCE_TEMPLATE)
            check_version(checker, (Spot){.place = (*source)->parent, .length = 1},
                          vocabulary_find(VOCABULARY_TEMPLATES, str_from((*source)->name)));
}

Str name_without_daemon(Str name)
{
    Str daemon, rest;
    return str_cut(name, '.', &daemon, &rest) &&
                   (str_is(daemon, "STARTD") || str_is(daemon, "SCHEDD"))
               ? rest
               : name;
}

/* In a config, a list may name a macro. In a submit file only $(NAME) and `if defined NAME` do. */
static void index_mentions(Checker *checker, Str line)
{
    Str assigned, value;
    bool is_test =
        str_starts_with_nocase(line, STR("if ")) || str_starts_with_nocase(line, STR("elif "));
    if (!checker->is_submit && !is_test && str_cut(line, '=', &assigned, &value) &&
        str_find_char(
            str_trim(str_slice(assigned, 0, assigned.len - str_ends_with(assigned, STR("@")))),
            ' ') < 0)
        line = value;
    for (size_t at = 0; at < line.len; at++) {
        size_t end = at;
        while (end < line.len && (ascii_is_word(line.ptr[end]) || line.ptr[end] == '.'))
            end++;
        if (end > at && (!checker->is_submit || is_test ||
                         (at > 0 && (line.ptr[at - 1] == '(' || line.ptr[at - 1] == ','))))
            map_put(&checker->mentions, str_slice(line, at, end), checker);
        at = end;
    }
}

bool name_is_mentioned(Checker *checker, Str name)
{
    if (checker->mentions.count == 0) {
        map_put(&checker->mentions, STR(""), checker);
        VEC_EACH(source, &checker->scope.set->sources)
            for (Str rest = (*source)->text, line; str_next_line(&rest, &line);)
                if (!str_starts_with(str_trim(line), STR("#")))
                    index_mentions(checker, str_trim(line));
    }
    return map_get(&checker->mentions, name) != NULL;
}

bool site_mentions(Checker *checker, Str name)
{
    if (checker->site_words.count == 0) {
        map_put(&checker->site_words, STR(""), checker);
        VEC_EACH(each, &checker->site->macros->assignments)
            for (Str rest = (*each)->value.text, word; str_next_token(&rest, " \t\n,;=[]+", &word);)
                map_put(&checker->site_words, word, checker);
    }
    return map_get(&checker->site_words, name) != NULL;
}

void note_mention(Checker *checker, Str name)
{
    if (!name_is_mentioned(checker, name))
        map_put(&checker->mentions, name, checker);
}

static bool is_from_template(const MacroAssignment *assignment)
{
    return assignment->place.source->kind == SOURCE_TEMPLATE;
}

static Str expanded(Checker *checker, MacroAssignment *assignment)
{
    AUTO_BUF Buf text = {0};
    Error ignored;
    bool sound = checker_has_room(checker) &&
                 macro_append_assignment(&checker->scope, assignment, &text, &ignored);
    return sound ? arena_str(checker->arena, str_trim(buf_str(&text))) : STR("");
}

/* Whether the text is an expression that depends on a job or a slot. */
static bool is_rule(Checker *checker, Str text)
{
    Error ignored;
    double constant;
    const Expr *expr = expr_parse(checker->arena, text, &ignored);
    return expr && expr->count > 0 && !constant_value(checker, expr, &constant) &&
           (expr_skip_parens(expr)->kind == EXPR_CALL || type_of(checker, expr) == TYPE_BOOL);
}

/* Whether the value refers to its own name, and so builds on the assignment before. */
static bool builds_on_earlier(const MacroAssignment *assignment)
{
    Str name = name_without_daemon(assignment->name);
    for (Str rest = assignment->value.text, word; str_next_token(&rest, " \t\n$():!&|,", &word);)
        if (word.ptr > assignment->value.text.ptr && word.ptr[-1] == '(' &&
            str_equal_nocase(name_without_daemon(word), name))
            return true;
    return false;
}

static bool keeps_every_item(Str before, Str after)
{
    static const char separators[] = " \t,;\"";
    AUTO_MAP Map kept = {0};
    for (Str item; str_next_token(&after, separators, &item);)
        map_put(&kept, item, &kept);
    for (Str item; str_next_token(&before, separators, &item);)
        if (!map_get(&kept, item))
            return false;
    return true;
}

static void propose_joining(Checker *checker, Finding *finding, const MacroAssignment *later,
                            Role role)
{
    bool all_must_hold =
        role == ROLE_REQUIREMENTS || role == ROLE_ADMISSION || str_is(later->name, "START");
    if (is_from_template(later))
        finding->advice = "put this `use` line first";
    else if (role_info(role)->type == TYPE_BOOL)
        propose(checker, finding, spot_of_value(later), EDIT_LIKELY,
                "($(" STR_FMT ")) %s (" STR_FMT ")", STR_ARG(later->name),
                all_must_hold ? "&&" : "||", STR_ARG(later->value.text));
}

void check_overwrite(Checker *checker, MacroAssignment *later, Overwritten what, Role role)
{
    MacroAssignment *earlier = macro_find_before(checker->scope.set, later->name, later->index);
    if (!earlier || !macro_place_written(earlier->place).line ||
        !macro_place_written(later->place).line || builds_on_earlier(later) ||
        (later->conditional && !is_from_template(earlier) && !is_from_template(later)))
        return;
    MacroPlace first = macro_place_written(earlier->place),
               second = macro_place_written(later->place);
    bool same_file = first.source == second.source;
    if ((same_file && first.offset == second.offset) ||
        (what != OVERWRITTEN_RULE && what != OVERWRITTEN_LIST && !same_file) ||
        (what == OVERWRITTEN_HELPER && (earlier->used || is_from_template(earlier))))
        return;
    Str before = expanded(checker, earlier), after = expanded(checker, later);
    bool repeats =
        !is_from_template(earlier) &&
        (what == OVERWRITTEN_VALUE || what == OVERWRITTEN_LIST ? keeps_every_item(before, after)
                                                               : str_find(after, before) >= 0);
    if (before.len == 0 || repeats || str_equal(before, after) ||
        ((what == OVERWRITTEN_RULE || what == OVERWRITTEN_HELPER) && !is_rule(checker, before)))
        return;

    /* Other words for a hold leave it in force. */
    bool cosmetic = role_info(role)->type == TYPE_STRING;
    Origin origin = macro_place_origin(earlier->place);
    Finding *finding = report(
        checker, KIND_OVERWRITTEN_SETTING, cosmetic ? SEVERITY_NOTE : SEVERITY_WARNING,
        spot_of_name(later), "this discards the " STR_FMT " that %s%s set at %s:%d",
        STR_ARG(later->name), is_from_template(earlier) ? "use " : "was",
        is_from_template(earlier) ? earlier->place.source->name : "", origin.file, origin.line);
    if (what == OVERWRITTEN_LIST)
        propose(checker, finding, spot_of_value(later), EDIT_LIKELY, "$(" STR_FMT ") " STR_FMT,
                STR_ARG(later->name), STR_ARG(later->value.text));
    else if (what == OVERWRITTEN_RULE)
        propose_joining(checker, finding, later, role);
}
