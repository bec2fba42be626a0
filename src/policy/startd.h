/* The startd's state machine, for claim.c. */
#pragma once

#include "policy/claim.h"
#include "policy/pass.h"

/* The subject with the claim, and the startd's own knobs, laid over its slot. */
Subject startd_subject(const Subject *subject, const Claim *claim, Arena *arena);

void startd_enter(Claim *claim, Activity activity, int64_t now);

/* Advances a claim that is not yet vacating. An eviction is found here, and begun by the caller. */
Finding startd_find(Pass *pass, Claim *claim);

/* `claim` is the one that startd_find advanced, whatever that found. */
void startd_conclude(Pass *pass, Claim *claim, const Finding *finding);

/* The seconds between the kill signal and SIGKILL, if the job were evicted now. */
int64_t startd_grace_seconds(Pass *pass, const Claim *claim);

/* The KILL rule that cuts short an eviction, or NULL. */
const Rule *startd_kill_rule(Pass *pass);

/* Whether these rules evict the job at `resident_kib`, and would not if it used little. */
bool startd_evicts_for_memory(const Pass *pass, const Claim *claim, int64_t resident_kib);

/* Puts "Error from SLOT: " before the reason, as on every hold from the execute side. */
void startd_sign(Pass *pass);
