/* Reads a DAG, with what it includes and splices, and then a rescue file for it. */
#include "dag/dag.h"
#include "fuzz.h"

void fuzz(Arena *arena, Str input)
{
    DagFiles files = {.use_dag_dir = input.len % 2};
    VEC_PUSH_IN(arena, &files.paths, STR(FUZZ_MAIN_PATH));
    Dag dag;
    Error err;
    if (dag_read(&dag, arena, &files, &err))
        dag_read_rescue(&dag, "rescue", &err);
}
