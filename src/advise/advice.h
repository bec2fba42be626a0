/* The advice for one group of jobs. */
#pragma once

#include "advise/survey.h"

/* Sets the ladder and the costs of a group that has measured jobs. */
void group_advise(Group *group, int64_t quantum_mib);

/* Whether so few jobs have finished that the advice leaves extra room. */
bool advice_is_tentative(const Group *group);
