/*
 * The keeper: a small process that sleeps beside the service, and starts another if that one dies
 * without dismissing it. Services that die young are started at ever longer intervals.
 */
#pragma once

#include "client/start.h"

#include <sys/types.h>

#define KEEPER_COMMAND "pool-keeper"

typedef struct {
    pid_t pid; /* 0 if there is none */
    int lifeline_fd;
} Keeper;

/* The service's side. Starts a keeper, unless the last one is still alive. */
bool keeper_ensure(Keeper *keeper, const ServiceStart *start, Error *err);
void keeper_dismiss(Keeper *keeper);

/* The keeper's side. Returns once the pool has another service, or wants none. */
void keeper_watch(ServiceStart start);
