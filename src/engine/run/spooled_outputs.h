/*
 * A spooled job's outputs wait in the pool's folder for `transfer-data`. Each destination has a
 * place there, to which the run delivers as it would to the user; and beside the place is a link
 * that names the destination. So fetching needs no more of the ad than the folder's name.
 */
#pragma once

#include "base/error.h"
#include "engine/run/remaps.h"

/* It lives in the job ad's arena. NULL if the job was not spooled. */
const char *spooled_outputs_folder(const Ad *job);

/* In the order in which a run writes them, so that the same one wins if two lead to one file. */
typedef enum { WITHHELD_STREAM, WITHHELD_FOLDER, WITHHELD_REMAP } WithheldKind;

/* The place that stands for `destination`, an absolute path. It touches no file. */
const char *spooled_outputs_place(const Ad *job, WithheldKind kind, const char *destination);

/* Makes the folder, and the links for `remaps->withheld`. */
bool spooled_outputs_prepare(const Ad *job, const Remaps *remaps, Error *err);

/* The time at which a completed job's outputs were last fetched, while it was in the queue. */
#define ATTR_FETCHED "StageOutFinish"

/* Whether it is unfetched, and `folder`, which may be NULL, has more than empty streams. */
bool spooled_outputs_wait(const Ad *job, const char *folder);

/* Delivers all that it can, durably. The folder stays as it is, and need not exist. */
bool spooled_outputs_fetch(const char *folder, Error *err);
