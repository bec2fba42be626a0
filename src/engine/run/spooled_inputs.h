/*
 * The copies that `submit -spool` takes of a cluster's inputs. They lie in a folder of the pool's,
 * which the cluster's ad names, each under a hash of its original's path.
 */
#pragma once

#include "engine/run/tree_copy.h"

#define ATTR_SPOOL "PlimsollSpool"

/* In the pool's folder. It holds CLUSTER-RANDOM for inputs, and CLUSTER-RANDOM.PROC for outputs. */
#define SPOOLED_FOLDER "spooled"

/* The folder of its inputs, or NULL if the job was not spooled. */
static inline const char *spooled_folder(const Ad *job)
{
    return ad_get_string(job, ATTR_SPOOL, NULL);
}

/* A name for a new cluster's folder. Ids are used again when a pool's store has been deleted. */
const char *spooled_folder_name(Arena *arena, const char *home, int32_t cluster);

/* The cluster whose inputs have this name in SPOOLED_FOLDER; 0 for any other name. */
int32_t spooled_folder_cluster(Str name);

/* Adds to `copy->to` those of the job's inputs that are not there yet. */
void spooled_inputs_copy(TreeCopy *copy, const Ad *job);

/* Where the copy of `path` would be, in the job ad's arena. It touches no file. */
const char *spooled_input_place(const Ad *job, const char *path);

/* The copy of `path`; or `path`, if the job was not spooled or an edit has added that input. */
const char *spooled_input(const Ad *job, const char *path);

/* Fails if the job was spooled and its copies are gone, so that it reads no original instead. */
bool spooled_inputs_check(const Ad *job, Error *err);
