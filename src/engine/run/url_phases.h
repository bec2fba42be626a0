/*
 * A job's inputs that are URLs go straight into its scratch folder, before the rest. Its outputs
 * for URLs are first delivered within that folder, to the places that remaps.h gives them.
 */
#pragma once

#include "engine/run/run.h"

bool urls_are_inputs(const Run *run);
void urls_download(Run *run);

bool urls_are_outputs(const Run *run);
void urls_upload(Run *run);
