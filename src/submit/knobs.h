/* What the config has to say to submit. Read it once for any number of files. */
#pragma once

#include "base/map.h"
#include "classad/ad.h"
#include "config/config.h"
#include "submit/commands.h"

/* clang-format off */
#define SUBMIT_KNOBS(X) \
    X(ARCH) X(OPSYS) X(OPSYSVER) X(OPSYSANDVER) X(OPSYSMAJORVER) X(SPOOL) \
    X(FILESYSTEM_DOMAIN) X(DEFAULT_UNIVERSE) \
    X(JOB_DEFAULT_REQUESTMEMORY) X(JOB_DEFAULT_REQUESTCPUS) X(JOB_DEFAULT_REQUESTDISK) \
    X(JOB_DEFAULT_REQUESTGPUS) X(JOB_DEFAULT_LEASE_DURATION) X(JOB_DEFAULT_NOTIFICATION) \
    X(SUBMIT_REQUEST_MISSING_UNITS) X(SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES) \
    X(APPEND_REQUIREMENTS) X(APPEND_REQ_VANILLA) X(DEFAULT_RANK) X(APPEND_RANK) \
    X(EXTENDED_SUBMIT_HELPFILE) X(SEC_CREDENTIAL_DIRECTORY_OAUTH) \
    X(ON_EVICT_CHECK_REQUESTMEMORY_REQUIREMENTS) X(ON_EVICT_CHECK_REQUESTDISK_REQUIREMENTS)
/* clang-format on */

typedef enum {
#define AS_ID(name) SITE_##name,
    SUBMIT_KNOBS(AS_ID)
#undef AS_ID
        SITE_KNOB_COUNT
} SiteKnob;

/* The knobs up to this one are also variables of every submit file. */
enum { SITE_LAST_VARIABLE = SITE_SPOOL };

extern const char *const site_knob_names[SITE_KNOB_COUNT];

typedef struct {
    Str name;
    SubmitKind kind;
    bool is_unsigned, is_forbidden;
    const char *type; /* in words */
} ExtendedCommand;

typedef struct {
    Setting settings[SITE_KNOB_COUNT];
    int64_t max_retries;
    int64_t max_jobs; /* in one submit */
    int64_t least_proxy_s;
    bool allow_getenv;
    const Ad *defaults;    /* what every job starts from, with SUBMIT_ATTRS */
    Map extended_commands; /* by name, in any case */
} SubmitKnobs;

/* They live as long as both `arena` and the config do. */
const SubmitKnobs *submit_knobs_load(Arena *arena, const Config *config, Error *err);

/* A line for each command that the site adds, and one for where it says more. */
void submit_knobs_describe_extended(Buf *out, const SubmitKnobs *knobs);
