/* The signals that a job asks to be stopped with. */
#pragma once

#include "classad/ad.h"

/* Reads KillSig or one of its like: 10, "10", "USR1" or "SIGUSR1". 0 if it names no signal. */
int job_signal(const Ad *job, const char *attribute);
