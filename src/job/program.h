/* Which jobs are alike, for sizing. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/* Appends the job's executable; and, if that is an interpreter, a space and the script it runs. */
void job_add_program(Buf *out, const Ad *job);
