/*
 * Claims by which the processes that share a folder know of each other. A claim is a number, made
 * through an open descriptor of the folder, and ends with that descriptor at the latest. Several
 * may make the same one. It takes no room on the disk, and never waits for a file server.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Gives a descriptor for claims, or -1. */
int claims_open(const char *folder);

bool claim_make(int fd, int64_t number);
void claim_drop(int fd, int64_t number);

/* Whether it has been made through any other descriptor. */
bool claim_is_made_elsewhere(int fd, int64_t number);
