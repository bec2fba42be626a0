/* Which jobs are alike, when nobody has said: those of one owner that run one program. */
#pragma once

#include "classad/ad.h"

/* These live as long as the ad. */
typedef struct {
    Str owner;   /* may be empty */
    Str program; /* short: "align", "python3 fit.py" */
    Str name;    /* in full: "/data/run7/align" */
    Str pattern; /* the name, with * for what may differ among like jobs */
} Kin;

Kin job_kin(const Ad *job, Buf *scratch);
