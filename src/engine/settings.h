/* All that a guard needs of the pool's config. Guards never read a config themselves. */
#pragma once

#include "config/config.h"
#include "guard/meter.h"
#include "policy/rules.h"

/* What a shell searches when it is given no PATH. */
#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* The knobs of containers, Java, URLs and credentials. */
typedef enum {
    RUN_TEXT_SINGULARITY,
    RUN_TEXT_BINDS,
    RUN_TEXT_TARGET_DIR,
    RUN_TEXT_CONTAINER_ARGUMENTS,
    RUN_TEXT_JAVA,
    RUN_TEXT_CLASS_PATH,
    RUN_TEXT_JAVA_ARGUMENTS,
    RUN_TEXT_PLUGINS,
    RUN_TEXT_TOKEN_FOLDER,
    RUN_TEXT_COUNT,
} RunText;

typedef struct {
    const Rules *rules;
    const Ad *machine;
    MeterChoice meter;
    const char *execute;     /* where scratch folders go; empty for the engine's own choice */
    StrVec environment;      /* NAME=VALUE, for each job that does not set NAME */
    StrVec pool_variables;   /* likewise, and weaker: by these a job's commands find the pool */
    StrVec thread_variables; /* each is set to the slot's Cpus */
    const Expr *nice;        /* may be NULL */
    const char *texts[RUN_TEXT_COUNT];
    int64_t url_tries, url_stall_s, url_limit_s, image_days, renewal_s;
    bool unpacks_images;
} RunSettings;

bool settings_encode(Buf *out, const Config *config, Str machine_ad, Error *err);

/* The settings live in `arena`, and borrow nothing. */
bool settings_decode(RunSettings *settings, Arena *arena, Str bytes, Error *err);
