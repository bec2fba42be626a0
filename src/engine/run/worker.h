/*
 * A copy of this process, for calls on files that may never return: they hold up only the worker,
 * which can be killed. It answers each request with one frame, and dies with its parent.
 */
#pragma once

#include "sys/channel.h"

#include <sys/types.h>

/* A zeroed Worker has no process. */
typedef struct {
    pid_t pid;
    Channel channel;
    size_t unanswered;
    char *draft; /* shared: the path of the copy that it has begun */
} Worker;

/* It is called in the worker, which sees memory as it was at worker_start. */
typedef void WorkerTask(void *context, Str request, Buf *answer);

bool worker_start(Worker *worker, WorkerTask *task, void *context, Error *err);

void worker_ask(Worker *worker, Str request);

/* Call it when the channel's descriptor is ready. The channel ends if the worker has died. */
void worker_hear(Worker *worker);

/* An answer lasts until the next worker_hear. */
bool worker_next_answer(Worker *worker, Str *answer);

/* Its CPU time, which stands still while it is stuck. */
int64_t worker_cpu_ns(const Worker *worker);

/* These two leave a Worker with no process, and neither waits for one that is stuck. */
void worker_kill(Worker *worker);
void worker_leave_to_finish(Worker *worker);

/* Calls `chore` in a process that nobody need wait for, and that gives up in time. */
void run_in_background(void (*chore)(const char *const *paths), const char *const *paths);

/* The same for folder_remove. */
void remove_in_background(const char *path);
