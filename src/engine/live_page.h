/* The file in which a guard shows its run. Each lies in the pool's LIVE_FOLDER. */
#pragma once

#include "guard/supervisor.h"
#include "job/run.h"

#define LIVE_FOLDER "live"

typedef struct {
    int32_t version;
    RunId run; /* its attempt is 0 between runs */
    GuardMark mark;
    LiveUsage usage;
} LivePage;

const char *live_page_path(Arena *arena, const char *home, const char *name);

/* False if there is no such page, or it is of another version. */
bool live_page_read(const char *path, LivePage *page);

/* Makes the file, whole, and maps it: a store to the page is all that it takes to tell readers. */
LivePage *live_page_map(const char *path, Error *err);
void live_page_unmap(LivePage *page);
