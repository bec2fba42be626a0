/*
 * The service's side of the process that works on event logs. The service waits for it, so that a
 * command's events are in the log when it returns; but one that hangs is left behind with its task,
 * and another takes over.
 */
#pragma once

#include "base/vec.h"
#include "pool/logs/log_files.h"
#include "sys/channel.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    char *mount_point; /* on which nothing is tried until it has ended; or NULL */
} HungWriter;

/* Start it zeroed. */
typedef struct {
    pid_t pid; /* 0 until there is work */
    Channel channel;
    VEC(HungWriter) hung;
} LogWriter;

/* Gives each task its outcome, which is ETIMEDOUT if the log's filesystem does not answer. */
void log_writer_run(LogWriter *writer, const char *home, LogTask *tasks, size_t count);

void log_writer_close(LogWriter *writer);
