/* Which of a submit file's assignments are formulas, and which nothing will read. */
#include "base/units.h"
#include "check/analyses.h"
#include "check/check.h"
#include "check/resemble.h"
#include "config/knobs.h"
#include "submit/commands.h"
#include "submit/items.h"

/* Files with more are made by programs, whose later statements are like their first. */
enum { MAX_QUEUES_CHECKED = 16 };

/* The first that covers a command wins. */
static const struct {
    const char *pattern;
    Role role;
} roles[] = {
    {"periodic_hold", ROLE_HOLD},
    {"periodic_remove", ROLE_REMOVE},
    {"periodic_vacate", ROLE_VACATE},
    {"periodic_release", ROLE_RELEASE},
    {"on_exit_hold", ROLE_EXIT_HOLD},
    {"on_exit_remove", ROLE_JOB_TEST},
    {"leave_in_queue", ROLE_JOB_TEST},
    {"*_reason", ROLE_JOB_REASON},
    {"*_subcode", ROLE_JOB_NUMBER},
    {"allowed_*_duration", ROLE_JOB_NUMBER},
    {"requirements", ROLE_REQUIREMENTS},
    {"rank", ROLE_RANK},
    {"request_memory", ROLE_MEMORY},
    {"retry_request_memory", ROLE_RETRY},
    {"retry_request_memory_*", ROLE_RETRY},
    {"request_disk", ROLE_DISK},
    {"request_*", ROLE_COUNT},
};

/* "+PeriodicHold" is periodic_hold by its other name. */
static const SubmitCommand *find_command(Str name)
{
    Str attribute;
    if (!submit_names_attribute(name, &attribute))
        return submit_command_find(name);
    const SubmitCommand *command = submit_command_find(attribute);
    return command && command->attribute && str_is(attribute, command->attribute) ? command : NULL;
}

/* False if the command is plain text. */
static bool find_role(const SubmitCommand *command, Role *role)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (knob_pattern_covers(roles[i].pattern, str_from(command->name))) {
            *role = roles[i].role;
            return true;
        }
    }
    *role = ROLE_ATTRIBUTE;
    return str_is(str_from(command->name), "retry_until");
}

static bool is_thousands(Str text)
{
    Str whole, group;
    int64_t number;
    return str_cut(str_trim(text), ',', &whole, &group) && whole.len <= 3 &&
           str_to_int(whole, &number) && group.len >= 3 && ascii_is_digit(group.ptr[0]) &&
           str_to_int(str_slice(group, 0, 3), &number) &&
           (group.len == 3 || !ascii_is_digit(group.ptr[3])) &&
           (whole.len < 3 || group.ptr[0] == '0');
}

/* A list of sizes is a formula for each. After a request, the rest are retries. */
static void load_steps(Checker *checker, Formula *list)
{
    Str text = list->text.text, item, rest;
    int64_t size;
    if (is_thousands(text)) {
        size_t comma = (size_t)str_find_char(text, ',');
        Finding *finding =
            report(checker, KIND_IMPLAUSIBLE_SIZE, SEVERITY_ERROR, spot_in(list, 0, text.len),
                   "the comma makes this a list of two sizes, so the first run gets %.*s MiB",
                   (int)comma, text.ptr);
        propose(checker, finding, spot_in(list, comma, comma + 1), EDIT_CERTAIN, "%s", "");
        return;
    }
    while (str_cut(list->text.text, ',', &item, &rest) && size_parse(item, MIB, &size)) {
        Formula *step = arena_copy(checker->arena, list, sizeof *list);
        step->text = macro_text_slice(checker->arena, &list->text, 0, item.len);
        formula_parse(checker, step);
        list->text =
            macro_text_slice(checker->arena, &list->text,
                             list->text.text.len - str_trim_left(rest).len, list->text.text.len);
        list->role = ROLE_RETRY;
    }
    formula_parse(checker, list);
}

/* environment = "A=1, B=2". A value that is a list may end in a comma. */
static void check_environment(Checker *checker, Formula *setting)
{
    Str text = str_trim_right(setting->text.text);
    bool quoted = false, new_syntax = str_starts_with(str_trim(text), STR("\""));
    for (size_t at = 0, commas = 0; at + 1 < text.len; at++) {
        quoted ^= text.ptr[at] == '\'';
        commas = text.ptr[at] == '=' ? 0 : commas + (text.ptr[at] == ',');
        bool separator =
            (text.ptr[at] == ',' && commas == 1) || (new_syntax && text.ptr[at] == ';');
        if (quoted || !separator || text.ptr[at + 1] != ' ')
            continue;
        Str next = str_trim_left(str_skip(text, at + 1));
        size_t length = 0;
        while (length < next.len && ascii_is_word(next.ptr[length]))
            length++;
        if (length == 0 || length == next.len || next.ptr[length] != '=')
            continue;
        Spot spot = spot_in(setting, at, at + 1);
        Finding *finding =
            report(checker, KIND_ENVIRONMENT_COMMA, SEVERITY_WARNING, spot,
                   "%s part variables here, so this '%c' becomes part of the value before it",
                   new_syntax ? "blanks" : "semicolons", text.ptr[at]);
        propose(checker, finding, spot, new_syntax ? EDIT_CERTAIN : EDIT_LIKELY, "%s",
                new_syntax ? "" : ";");
    }
}

/* request_memory and RequestMemory are two names to the reader, and one command. */
static void check_respelling(Checker *checker, Formula *later)
{
    const Formula *earlier = formula_named(checker, later->name);
    if (!earlier || !earlier->assignment->place.line || !later->assignment->place.line ||
        str_equal(earlier->text.text, later->text.text))
        return;
    report(checker, KIND_OVERWRITTEN_SETTING, SEVERITY_WARNING, spot_of_name(later->assignment),
           "line %d sets this too, as " STR_FMT ", and only one of the two is used",
           earlier->assignment->place.line, STR_ARG(earlier->assignment->name));
}

static void load_assignment(Checker *checker, MacroAssignment *assignment, const Queue *queue)
{
    Str attribute = {0};
    const SubmitCommand *command = find_command(assignment->name);
    bool sets_attribute = submit_names_attribute(assignment->name, &attribute);
    Role role = ROLE_ATTRIBUTE;
    if (!command && !sets_attribute)
        return;
    bool is_formula = (command && find_role(command, &role)) || sets_attribute;
    checker->scope.varied = false;
    Formula *formula = formula_expand(checker, assignment, role, false);
    formula->guessed = checker->scope.varied && queue->form != QUEUE_LISTED;
    if (command) {
        formula->name = command->name;
        check_respelling(checker, formula);
    }
    if (sets_attribute)
        map_put(&checker->attributes, attribute, formula);

    if (role == ROLE_MEMORY || role == ROLE_RETRY)
        load_steps(checker, formula);
    else if (is_formula)
        formula_parse(checker, formula);
    else
        check_plain_text(checker, formula);
    if (command == &submit_commands[CMD_ENVIRONMENT])
        check_environment(checker, formula);
}

static void check_orphans(Checker *checker)
{
    VEC_EACH(each, &checker->formulas) {
        const char *name = (*each)->name;
        if (!knob_pattern_covers("*_reason", str_from(name)) &&
            !knob_pattern_covers("*_subcode", str_from(name)))
            continue;
        const char *rule =
            arena_printf(checker->arena, "%.*s", (int)(strrchr(name, '_') - name), name);
        if ((*each)->role != ROLE_ATTRIBUTE && !formula_named(checker, rule))
            report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_formula(*each),
                   "%s does nothing: it belongs to %s, which is not set", name, rule);
    }
}

static void check_queue(Checker *checker, SubmitFile *file, const Queue *queue)
{
    checker->scope = queue_sample(file, queue);
    checker->formulas.count = 0;
    checker->formulas_by_name = checker->attributes =
        (Map){.ignore_case = true, .arena = checker->arena};
    for (size_t i = 0; i < queue->bound; i++) {
        MacroAssignment *assignment = file->macros.assignments.items[i];
        if (macro_find(&checker->scope, assignment->name) == assignment &&
            !macro_find_live(&checker->scope, assignment->name))
            load_assignment(checker, assignment, queue);
    }
    formulas_analyse(checker);
    check_orphans(checker);
    check_retries(checker);
    check_releases(checker);
}

static Str nearest_command(Str name, Likeness likeness)
{
    Resemblance nearest = {.typed = name};
    for (const SubmitCommand *command = submit_commands; command->name; command++)
        resemblance_offer(&nearest, str_from(command->name), likeness);
    return nearest.best;
}

/* +periodic_hold and +PeriodicHodl make attributes that nothing evaluates. */
static void check_attribute_spelling(Checker *checker, const MacroAssignment *assignment,
                                     Str attribute)
{
    Resemblance nearest = {.typed = attribute};
    const SubmitCommand *command = submit_command_find(attribute);
    Role role;
    if (catalogue_find(attribute) || name_is_mentioned(checker, attribute))
        return;
    if (command && str_find_char(attribute, '_') > 0)
        nearest.best = str_from(command->name);
    bool plausible = attribute.len && strchr("opr", ascii_lower(attribute.ptr[0]));
    for (command = submit_commands; plausible && command->name && !nearest.best.len; command++)
        if (find_role(command, &role) && role != ROLE_COUNT)
            resemblance_offer(&nearest, str_from(command->name), LIKENESS_SLIP);
    if (!nearest.best.len)
        return;
    Spot spot = spot_of_name(assignment);
    propose(checker,
            report(checker, KIND_MISSPELT_KNOB, SEVERITY_WARNING, spot,
                   "this makes an attribute called " STR_FMT
                   ", which nothing evaluates; the command is " STR_FMT,
                   STR_ARG(attribute), STR_ARG(nearest.best)),
            spot, EDIT_LIKELY, STR_FMT, STR_ARG(nearest.best));
}

static void check_command_spelling(Checker *checker, const MacroAssignment *assignment)
{
    Str name = assignment->name, resource;
    bool is_resource = submit_names_resource(name, &resource);
    if (assignment->used || name_is_mentioned(checker, name) || str_find(name, STR("_oauth_")) >= 0)
        return;
    Str meant = nearest_command(name, LIKENESS_RECALL);
    const SubmitCommand *requested = submit_command_find(
        str_from(arena_printf(checker->arena, "request_" STR_FMT, STR_ARG(name))));
    if (requested || str_is(name, "request_ram"))
        meant = str_from(requested ? requested->name : "request_memory");
    if (is_resource &&
        (!meant.len || (resource.len == 4 && str_ends_with_nocase(resource, STR("pus")))))
        return;
    Spot spot = spot_of_name(assignment);
    Finding *finding =
        report(checker, KIND_MISSPELT_KNOB, SEVERITY_WARNING, spot,
               is_resource ? STR_FMT
                   " asks for a custom resource of that name, which no machine is likely to have"
                           : STR_FMT " is not a submit command, and no line refers to it",
               STR_ARG(name));
    if (meant.len)
        propose(checker, finding, spot, EDIT_LIKELY, STR_FMT, STR_ARG(meant));
}

static void check_statement(Checker *checker, MacroAssignment *assignment, size_t bound_before,
                            bool after_last)
{
    const SubmitCommand *command = find_command(assignment->name);
    Str attribute;
    bool sets_attribute = submit_names_attribute(assignment->name, &attribute);
    Role role;
    if (after_last && (command || sets_attribute))
        report(checker, KIND_INERT_SETTING, SEVERITY_WARNING, spot_of_name(assignment),
               "this comes after the last queue statement, so it applies to no job")
            ->advice = "move it above that statement";
    else if (!command && sets_attribute)
        check_attribute_spelling(checker, assignment, attribute);
    else if (!command)
        check_command_spelling(checker, assignment);
    else if (!assignment->previous || assignment->previous->index < bound_before)
        return;
    else if (command == &submit_commands[CMD_ENVIRONMENT] ||
             knob_pattern_covers("transfer_*_files", str_from(command->name)))
        check_overwrite(checker, assignment, OVERWRITTEN_VALUE, ROLE_ATTRIBUTE);
    else if (find_role(command, &role))
        check_overwrite(checker, assignment,
                        role_info(role)->type == TYPE_BOOL ? OVERWRITTEN_RULE : OVERWRITTEN_VALUE,
                        role);
}

Findings check_submit(Arena *arena, SubmitFile *file)
{
    Checker checker = checker_new(arena, &file->macros, file->source.config, true);
    check_notices(&checker);
    for (size_t i = 0; i < MIN(file->queues.count, MAX_QUEUES_CHECKED); i++)
        check_queue(&checker, file, &file->queues.items[i]);

    size_t passed = 0;
    VEC_EACH(each, &file->macros.assignments) {
        while (passed < file->queues.count && file->queues.items[passed].bound <= (*each)->index)
            passed++;
        if ((*each)->place.source->kind == SOURCE_FILE ||
            strcmp((*each)->place.source->name, file->source.path) == 0)
            check_statement(&checker, *each, passed ? file->queues.items[passed - 1].bound : 0,
                            passed == file->queues.count);
    }
    return checker_finish(&checker);
}
