/*
 * Container images, made ready by a worker. A SIF file is unpacked, once, into `images` in the
 * pool's folder: a folder needs neither FUSE nor privilege to run in, and no process of the job's
 * has to hold its pages. What a registry or a URL names is looked up once for each submission.
 */
#pragma once

#include "engine/run/run.h"

/* What the job names, or NULL. It lives as long as the ad. */
const char *image_of_job(const Ad *job);

/* The path of what Apptainer is to run; or NULL. It is not removed while this process lives. */
const char *image_make_ready(const Run *run, Error *err);
