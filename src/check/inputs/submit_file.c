/* Which of a submit file's assignments are formulas, and which nothing will read. */
#include "base/units.h"
#include "check/analyses/analyses.h"
#include "check/inputs/inputs.h"
#include "check/model/habits.h"
#include "check/model/resemble.h"
#include "config/knobs.h"
#include "submit/commands.h"
#include "submit/expand.h"
#include "submit/items.h"

/* Files with more are made by programs, whose later statements are like their first. */
enum { MAX_QUEUES_CHECKED = 16 };

/* "+PeriodicHold" is periodic_hold by its other name. */
static const SubmitCommand *find_command(Str name)
{
    Str attribute;
    return submit_names_attribute(name, &attribute) ? command_of_attribute(attribute)
                                                    : submit_command_find(name);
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
    bool is_disk = list->role == ROLE_DISK;
    if (!is_disk && is_thousands(text)) {
        size_t comma = (size_t)str_find_char(text, ',');
        Finding *finding =
            report(checker, KIND_IMPLAUSIBLE_SIZE, SEVERITY_ERROR, spot_in(list, 0, text.len),
                   "the comma makes this a list of two sizes, so the first run gets %.*s MiB",
                   (int)comma, text.ptr);
        propose(checker, finding, spot_in(list, comma, comma + 1), EDIT_LIKELY, "%s", "");
        return;
    }
    while (str_cut(list->text.text, ',', &item, &rest) && size_parse(item, MIB, &size)) {
        Formula *step = arena_copy(checker->arena, list, sizeof *list);
        step->text = macro_text_slice(checker->arena, &list->text, 0, item.len);
        formula_parse(checker, step);
        list->text =
            macro_text_slice(checker->arena, &list->text,
                             list->text.text.len - str_trim_left(rest).len, list->text.text.len);
        list->role = is_disk ? ROLE_DISK : ROLE_RETRY;
    }
    formula_parse(checker, list);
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
    bool is_formula = (command && command_role(command, &role)) || sets_attribute;
    checker->scope.varied = false;
    Formula *formula = formula_expand(checker, assignment, role, false);
    formula->guessed = checker->scope.varied && queue->form != QUEUE_LISTED;
    if (command) {
        formula->name = command->name;
        check_respelling(checker, formula);
    }
    if (sets_attribute) {
        formula->published_in = IN_JOB;
        map_put(&checker->attributes, attribute, formula);
    }

    if (role == ROLE_MEMORY || role == ROLE_RETRY || role == ROLE_DISK)
        load_steps(checker, formula);
    else if (is_formula)
        formula_parse(checker, formula);
    else
        check_plain_text(checker, formula);
    if (command && !is_formula)
        check_command_value(checker, formula, command);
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
    KnownNames all = vocabulary_all(VOCABULARY_COMMANDS);
    for (size_t i = 0; i < all.count && !nearest.best.len; i++)
        if (!all.items[i].last_series && strchr(all.items[i].name, '_'))
            resemblance_offer(&nearest, str_from(all.items[i].name), LIKENESS_SLIP);
    return nearest.best;
}

/* The site's config names the commands of EXTENDED_SUBMIT_COMMANDS, and the attributes it reads. */
static bool is_spoken_for(Checker *checker, Str name)
{
    return name_is_mentioned(checker, name) || name_is_declared(checker, name) ||
           site_mentions(checker, name);
}

/* +periodic_hold and +PeriodicHodl make attributes that nothing evaluates. */
static void check_attribute_spelling(Checker *checker, const MacroAssignment *assignment,
                                     Str attribute)
{
    Resemblance nearest = {.typed = attribute};
    const SubmitCommand *command = submit_command_find(attribute);
    Role role;
    if (catalogue_find(attribute) || vocabulary_find(VOCABULARY_ATTRIBUTES, attribute) ||
        is_spoken_for(checker, attribute))
        return;
    if (command && str_find_char(attribute, '_') > 0)
        nearest.best = str_from(command->name);
    for (command = submit_commands; command->name && !nearest.best.len; command++) {
        resemblance_offer(&nearest, str_from(command->name), LIKENESS_SLIP);
        if (nearest.best.len &&
            (!command_role(command, &role) || role == ROLE_COUNT || role == ROLE_DAEMON_VALUE))
            nearest.best = STR("");
    }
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

/* Commands with a part of the user's choice. */
static bool is_composed_command(Str name)
{
    static const char *const patterns[] = {"ec2_tag_*",        "ec2_parameter_*", "cloud_label_*",
                                           "*_container_port", "remote_*",        "require_*",
                                           "*_oauth_options"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (knob_pattern_covers(patterns[i], name))
            return !nearest_command(name, LIKENESS_SLIP).len;
    return str_find(name, STR("_oauth_")) >= 0;
}

/* WantScratch = true: commands are not written so, and macros seldom have such values. */
static bool looks_like_attribute(const MacroAssignment *assignment)
{
    Str name = assignment->name, value = assignment->value.text;
    bool has_hump = false;
    for (size_t i = 1; i < name.len; i++)
        has_hump |= name.ptr[i - 1] != ascii_upper(name.ptr[i - 1]) &&
                    name.ptr[i] != ascii_lower(name.ptr[i]);
    return has_hump &&
           (str_is(value, "true") || str_is(value, "false") || str_starts_with(value, STR("\"")));
}

static void check_command_spelling(Checker *checker, const MacroAssignment *assignment)
{
    Str name = assignment->name, resource;
    bool is_resource = submit_names_resource(name, &resource);
    const char *habit = habit_meaning(HABIT_COMMAND, name);
    if (assignment->used || is_spoken_for(checker, name) || is_composed_command(name) ||
        (vocabulary_find(VOCABULARY_COMMANDS, name) && !habit))
        return;
    const SubmitCommand *requested = submit_command_find(
        str_from(arena_printf(checker->arena, "request_" STR_FMT, STR_ARG(name))));
    Str meant = requested ? str_from(requested->name)
                : habit   ? str_from(habit)
                          : nearest_command(name, LIKENESS_RECALL);
    if (is_resource && (!meant.len || habit_meaning(HABIT_RESOURCE, resource)))
        return;

    if (!meant.len && looks_like_attribute(assignment)) {
        Spot spot = spot_of_name(assignment);
        propose(checker,
                report(checker, KIND_MISSPELT_KNOB, SEVERITY_WARNING, spot,
                       "without a + this sets a macro that no line refers to, and no attribute"),
                spot, EDIT_LIKELY, "+" STR_FMT, STR_ARG(name));
        return;
    }

    /* The site may have commands of its own, and a macro that is not used does no harm. */
    Spot spot = spot_of_name(assignment);
    Finding *finding =
        report(checker, KIND_MISSPELT_KNOB,
               meant.len ? SEVERITY_WARNING : unless_unseen(checker, SEVERITY_WARNING), spot,
               is_resource ? STR_FMT
                   " asks for a custom resource of that name, which no machine is likely to have"
                           : STR_FMT " is not a submit command, and no line refers to it",
               STR_ARG(name));
    if (meant.len)
        propose(checker, finding, spot, EDIT_LIKELY, STR_FMT, STR_ARG(meant));
}

/* Unless a release is named, a command that plimsoll has is not called old. */
static const KnownName *known_command(const Checker *checker, Str name,
                                      const SubmitCommand *command)
{
    return command && !checker->site->macros->version ? NULL
                                                      : vocabulary_find(VOCABULARY_COMMANDS, name);
}

static void check_statement(Checker *checker, MacroAssignment *assignment, size_t bound_before,
                            bool after_last)
{
    const SubmitCommand *command = find_command(assignment->name);
    Str attribute;
    bool sets_attribute = submit_names_attribute(assignment->name, &attribute);
    Role role;
    if (!sets_attribute)
        check_version(checker, spot_of_name(assignment),
                      assignment->used && !command
                          ? NULL
                          : known_command(checker, assignment->name, command));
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
    else if (command_role(command, &role))
        check_overwrite(checker, assignment,
                        role_info(role)->type == TYPE_BOOL ? OVERWRITTEN_RULE : OVERWRITTEN_VALUE,
                        role);
}

/* An -append line is meant to override, so only its name can be wrong. */
static void check_appended(Checker *checker, const MacroAssignment *assignment)
{
    const MacroSource *source = assignment->place.source;
    Str attribute;
    if (assignment->place.line && strcmp(source->name, COMMAND_LINE) == 0 &&
        !find_command(assignment->name) && !submit_names_attribute(assignment->name, &attribute))
        check_command_spelling(checker, assignment);
}

static Findings check_file(Arena *arena, SubmitFile *file, Extent extent, Extent site,
                           SettingStates *states)
{
    Checker checker = checker_new(arena, &file->macros, file->source.config, extent, true);
    checker.site_extent = site;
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
        else if (passed == 0)
            check_appended(&checker, *each);
    }
    return checker_finish(&checker, states);
}

Findings check_submit(Arena *arena, SubmitFile *file)
{
    return check_file(arena, file, EXTENT_LIKELY, EXTENT_FRAGMENT, NULL);
}

/* Macros from elsewhere may mend a refusal, unless it is of a line that has none. */
static bool may_be_mended(const Findings *findings, const Finding *refusal)
{
    Str line = refusal->place.line ? macro_place_line(refusal->place) : STR("$");
    bool lacks_macros = str_find(line, STR("$ENV(")) >= 0;
    VEC_EACH(finding, findings)
        lacks_macros |= finding->kind == all_kinds[KIND_UNDEFINED_MACRO].name ||
                        finding->kind == all_kinds[KIND_NOT_READ].name;
    return lacks_macros && str_find_char(line, '$') >= 0;
}

static Findings with_refusal(Arena *arena, SubmitFile *file, Findings findings)
{
    Error err;
    if (findings_count(&findings, SEVERITY_ERROR) || file->queues.count == 0)
        return findings;
    bool is_sound = submit_sample_job(file, file->queues.items, &err);
    if (is_sound && !submit_would_refuse(file, &err))
        return findings;
    Finding refusal = finding_of_refusal(arena, file->source.path, &err);

    /* The file may be meant for HTCondor itself. */
    if (is_sound) {
        refusal.severity = SEVERITY_NOTE;
        refusal.message = arena_printf(arena, WOULD_REFUSE "%s", err.message);
    }
    if (!may_be_mended(&findings, &refusal))
        VEC_PUSH_IN(arena, &findings, refusal);
    return findings;
}

Findings check_submit_offline(Arena *arena, SubmitFile *file)
{
    return with_refusal(arena, file, check_submit(arena, file));
}

Findings check_submit_fragment(Arena *arena, SubmitFile *file, Extent site, SettingStates *states)
{
    return with_refusal(arena, file,
                        check_file(arena, file, MIN(site, EXTENT_LIKELY), site, states));
}
