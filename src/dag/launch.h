/* Makes a DAG ready to be submitted: writes FILE.condor.sub, the submit file of its manager. */
#pragma once

#include "dag/options.h"
#include "store/reader.h"

/* The hidden command that the manager is, and the flags that only it is given. */
#define MANAGER_COMMAND "dagman"
#define MANAGER_ID_FLAG "-id"
#define MANAGER_SETTING_FLAG "-setting"

enum { INSERTED_MAX_BYTES = 1 << 20 }; /* of a file of lines for FILE.condor.sub */

typedef struct {
    Dag dag;
    DagSettings settings;
    const char *submit_file;
    int rescue; /* the number of the rescue file that it will start from, or 0 */
} Launch;

/* It all lives in `arena`. Even after a failure, `launch->dag.findings` may be read. */
bool dag_prepare(Launch *launch, Arena *arena, const DagOptions *options, const Config *config,
                 StoreReader *store, Error *err);
