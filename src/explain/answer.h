/* The parts of the answer to `why`, in the order in which they are printed. */
#pragma once

#include "explain/why.h"
#include "policy/pass.h"

typedef struct {
    const char *purpose;
    const char *command; /* may be NULL */
} NextStep;

/* A rule that could not be evaluated. */
typedef struct {
    const char *name;
    bool is_the_sites;
    bool fault_is_lasting; /* it names an attribute that no state of the job would bring */
} BrokenRule;

typedef struct {
    const Question *question;
    Page *page;
    Arena *arena;
    const char *id; /* "12.0" */
    JobStatus status;
    Verdict past;    /* what the rules make of the moment before it was held, removed or ended */
    Verdict present; /* and of now */
    VEC(BrokenRule) broken;
    bool preempt_is_hidden; /* it is true, and nothing comes of it */
    VEC(NextStep) steps;
} Answer;

void answer_facts(Answer *answer);

/* Tells of a stop by a guard inside real HTCondor. False if that is not why the job is held. */
bool answer_guard_stop(Answer *answer);
/*
 * A job from another pool may be older than the config's transforms. What they would set, and its
 * ad lacks, is added to the question's job. Gives those additions, or NULL.
 */
const Ad *question_add_transforms(Question *question, Arena *arena);
void answer_transforms(Answer *answer, const Ad *additions);

/* Shows each rule that bears on the scene, and returns what they come to. */
Verdict answer_rules(Answer *answer, const Scene *scene, const char *title);

/* Why an idle job has not started. */
void answer_waiting(Answer *answer, const Scene *scene);

/* For a job that waits for room to grow: who has the memory, and how the wait ends. */
const char *answer_neighbours_text(const Answer *answer);
void answer_suggest_for_paused(Answer *answer);

void answer_next_steps(Answer *answer);

/* For those parts. */
void answer_title(Answer *answer, const char *title);
void answer_suggest(Answer *answer, const char *purpose, const char *command);
Outcome answer_show_rule(Answer *answer, const Subject *subject, View view, const Rule *rule,
                         const char *consequence);

/* "plimsoll rm 12.0", or for a job from HTCondor's ads "condor_rm 12.0"; then `rest`. */
const char *answer_command(const Answer *answer, const char *verb, const char *rest);
