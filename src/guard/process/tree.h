/*
 * The processes of a job. We are a subreaper, so orphans stay beneath us, and the job is all our
 * descendants but the strangers: children that we had before it, and any that we may not signal.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "guard/process/process.h"
#include "sys/mark.h"

typedef struct {
    VEC(Process *) processes; /* a parent comes before its children */
    size_t active_count;      /* of those that had run lately, at the last refresh */
    int64_t ran_at_ns;        /* when any last had */
    size_t weight;            /* what a refresh costs, in processes of one thread */
    int64_t refreshed_at_ns;
    bool has_forks; /* some may share anonymous pages */
    bool may_hide;  /* /proc is mounted with hidepid */
    size_t hidden_count;

    /* Private. */
    bool is_stopped;
    GuardMark mark;
    pid_t searched_pids[2]; /* the machine's last, at the two latest searches for the mark */
    pid_t glanced_pid;
    Map by_pid;
    PidVec strangers, found;
    int own_children_fd, loadavg_fd;
    size_t open_count;
    int64_t quiet_ns;
    int64_t walked_at_ns;
    Buf text;
} Tree;

/* Makes this process a subreaper. Call tree_close whether or not it succeeds. */
bool tree_open(Tree *tree, GuardMark mark, Error *err);
void tree_close(Tree *tree);

/* Forgets the last job, and takes each child that we have now for a stranger. */
void tree_reset(Tree *tree);

bool tree_is_stranger(const Tree *tree, pid_t pid);

/* Whether any process of the job is left, be it only a zombie. It costs one read. */
bool tree_has_members(Tree *tree);

typedef enum {
    REFRESH_ACTIVE, /* only what can have changed, as far as CPU clocks tell */
    REFRESH_ALL,
} RefreshDepth;

/* Finds new processes, drops those that are gone, and reads the rest. */
void tree_refresh(Tree *tree, RefreshDepth depth);

void tree_refresh_if_older(Tree *tree, int64_t age_ns);

/*
 * Whether the tree is small, has gained next to nothing since the last refresh, and can have no new
 * process. It costs far less than a refresh.
 */
bool tree_seems_level(Tree *tree);

const Process *tree_find(const Tree *tree, pid_t pid);

/* Sends SIGSTOP to every process. A job can tell, and be harmed: see hold/ for a pause that it
 * cannot. */
void tree_suspend(Tree *tree);

/* Continues those that tree_suspend stopped: not those that the job had stopped itself. */
void tree_continue(Tree *tree);

/* Takes every process to have just run, so that the next refreshes read them all. */
void tree_expect_activity(Tree *tree);

/* Sends SIGKILL to all. One that forks meanwhile may leave a child, so repeat it until empty. */
void tree_kill(Tree *tree);

/*
 * Takes for strangers the killed processes that have not moved for so long: one that waits for a
 * file server may never die. It has given up its memory by then.
 */
void tree_abandon_stuck(Tree *tree, int64_t still_ns);

/* If every process is asleep, arranges for SIGCHLD when one wakes, and returns true. */
bool tree_doze(Tree *tree);
