/* Names that nothing reads, and that are nearly those of knobs. */
#include "check/analyses/analyses.h"
#include "check/model/habits.h"
#include "check/model/resemble.h"
#include "config/knobs.h"
#include "policy/rules.h"
#include "submit/commands.h"

/* Among thousands of names, only a long one is still alone at a letter's distance, or at two. */
enum { LEAST_FOR_ONE_SLIP = 8, LEAST_FOR_TWO_SLIPS = 16, LONGEST = sizeof(KnownName) };

typedef struct {
    const char *name;
    uint32_t letters;
} IndexedKnob;

struct KnobIndex {
    VEC(IndexedKnob) familiar; /* plimsoll's own, which are also written from memory */
    VEC(IndexedKnob) by_length[LONGEST];
};

static size_t count_letters(Str name)
{
    size_t count = 0;
    for (size_t i = 0; i < name.len; i++)
        count += name.ptr[i] != '_';
    return count;
}

static bool is_read_now(const KnownName *known)
{
    return !known->last_series && !(known->flags & SET_BY_TEMPLATE);
}

static IndexedKnob indexed(const char *name)
{
    return (IndexedKnob){name, letter_set(str_from(name))};
}

static struct KnobIndex *index_knobs(Arena *arena)
{
    static const char *const parts[] = {"NAMES", "REASON", "SUBCODE"};
    struct KnobIndex *index = ARENA_NEW(arena, struct KnobIndex);
    for (const Knob *knob = all_knobs; knob->name; knob++)
        if (!strchr(knob->name, '*'))
            VEC_PUSH_IN(arena, &index->familiar, indexed(knob->name));
    for (PeriodicKind kind = 0; kind < PERIODIC_KIND_COUNT; kind++)
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            VEC_PUSH_IN(arena, &index->familiar,
                        indexed(arena_printf(arena, "%s_%s", system_knobs[kind], parts[i])));
    VEC_PUSH_IN(arena, &index->familiar, indexed("PARTITIONABLE"));

    KnownNames all = vocabulary_all(VOCABULARY_KNOBS);
    for (const KnownName *known = all.items; known < all.items + all.count; known++) {
        Str name = str_from(known->name);
        if (is_read_now(known))
            VEC_PUSH_IN(arena, &index->by_length[count_letters(name)], indexed(known->name));
    }
    return index;
}

static void offer_slips(const struct KnobIndex *index, Resemblance *nearest)
{
    size_t length = count_letters(nearest->typed);
    int allowed = (length >= LEAST_FOR_ONE_SLIP) + (length >= LEAST_FOR_TWO_SLIPS);
    uint32_t letters = letter_set(nearest->typed);
    for (size_t each = length - (size_t)allowed; each <= length + (size_t)allowed && each < LONGEST;
         each++) {
        VEC_EACH(knob, &index->by_length[each]) {
            if (!letters_are_near(letters, knob->letters))
                continue;
            Resemblance offer = {.typed = nearest->typed};
            resemblance_offer(&offer, str_from(knob->name), LIKENESS_SLIP);
            if (offer.best.len && offer.distance <= allowed)
                resemblance_offer(nearest, offer.best, LIKENESS_SLIP);
        }
    }
}

/* A long name with a word left out, moved or cut short. */
static Str recalled_knob(KnownNames alike, Str name)
{
    Resemblance nearest = {.typed = name};
    for (const KnownName *known = alike.items; known < alike.items + alike.count; known++) {
        if (is_read_now(known) && str_is(name, known->name))
            return str_from(known->name);
        if (is_read_now(known))
            resemblance_offer(&nearest, str_from(known->name), LIKENESS_RECALL);
    }
    return nearest.best;
}

Str nearest_knob(Checker *checker, Str name)
{
    if (!checker->knob_index)
        checker->knob_index = index_knobs(checker->arena);
    Resemblance nearest = {.typed = name};
    VEC_EACH(member, &checker->unset_members)
        resemblance_offer(&nearest, *member, LIKENESS_SLIP);
    uint32_t letters = letter_set(name);
    VEC_EACH(known, &checker->knob_index->familiar)
        if ((letters & ~known->letters) == 0 || letters_are_near(letters, known->letters))
            resemblance_offer(&nearest, str_from(known->name), LIKENESS_RECALL);
    offer_slips(checker->knob_index, &nearest);
    if (nearest.best.len || name.len - count_letters(name) < 2)
        return nearest.best;

    Str first_word = str_slice(name, 0, (size_t)str_find_char(name, '_') + 1);
    KnownNames alike = vocabulary_starting(VOCABULARY_KNOBS, first_word);
    if (alike.count == 0)
        return STR("");
    Str stem =
        str_slice(name, 0, (size_t)((const char *)memrchr(name.ptr, '_', name.len) - name.ptr));
    Str meant = recalled_knob(alike, name);
    if (!meant.len && habit_meaning(HABIT_KNOB_SUFFIX, str_skip(name, stem.len + 1)))
        meant = recalled_knob(alike, stem);
    if (!meant.len && str_ends_with_nocase(name, STR("S")))
        meant = recalled_knob(alike, str_slice(name, 0, name.len - 1));
    return meant;
}

/* Every name that starts so is HTCondor's or ours to give. */
static bool is_in_closed_family(Str name)
{
    static const char *const families[] = {"PLIMSOLL_*",  "WANT_HOLD_*",   "SYSTEM_PERIODIC_*",
                                           "CGROUP_MEM*", "STARTD_CRON_*", "SCHEDD_CRON_*"};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (knob_pattern_covers(families[i], name))
            return true;
    return false;
}

/* COLLECTOR2_ARGS is for a daemon of the site's own. */
static bool is_numbered(Str name, Str meant)
{
    for (size_t i = 0; i < name.len; i++)
        if (ascii_is_digit(name.ptr[i]) && str_find_char(meant, name.ptr[i]) < 0)
            return true;
    return false;
}

/* The master and each daemon read knobs that are named after it, so a daemon of the site's has its
 * own. */
static bool is_of_own_daemon(Checker *checker, Str name)
{
    static const char *const endings[] = {"_ARGS", "_ENVIRONMENT", "_LOG", "_DEBUG", "_ATTRS"};
    name = str_skip(name, str_starts_with_nocase(name, STR("MAX_")) ? strlen("MAX_") : 0);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        Str daemon = str_slice(name, 0, name.len - MIN(name.len, strlen(endings[i])));
        if (str_ends_with_nocase(name, str_from(endings[i])) &&
            (macro_find(&checker->scope, daemon) || name_is_mentioned(checker, daemon)))
            return true;
    }
    return false;
}

void check_knob_spelling(Checker *checker, const MacroAssignment *assignment, Str name)
{
    Str value;
    if (assignment->place.source->kind == SOURCE_TEMPLATE || name_is_mentioned(checker, name) ||
        name_is_mentioned(checker, assignment->name) || name_is_declared(checker, name))
        return;
    Str meant = nearest_knob(checker, name);
    meant = is_numbered(name, meant) ? STR("") : meant;
    const SubmitCommand *command = submit_command_find(name);
    bool is_command = command && (command->kind == SUBMIT_EXPR || command->kind >= SUBMIT_MIB) &&
                      str_find_char(name, '_') > 0;
    const MacroSet *set = checker->scope.set;
    if ((!meant.len && !is_in_closed_family(name) && !is_command) ||
        is_of_own_daemon(checker, name) || set->find_default(set->default_context, name, &value) ||
        (vocabulary_find(VOCABULARY_ATTRIBUTES, name) && !is_command))
        return;
    Spot spot = spot_of_name(assignment);
    Finding *finding = report(checker, KIND_MISSPELT_KNOB, SEVERITY_WARNING, spot,
                              "nothing reads " STR_FMT ": %s", STR_ARG(name),
                              is_command ? "it is a submit command, not a knob"
                                         : "there is no such knob, and no line refers to it");
    if (meant.len)
        propose(checker, finding, spot, EDIT_LIKELY, STR_FMT STR_FMT,
                STR_ARG(str_slice(assignment->name, 0, assignment->name.len - name.len)),
                STR_ARG(meant));
}
