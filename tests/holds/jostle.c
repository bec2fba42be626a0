/*
 * jostle SEED COMMAND...: runs the command, and holds it and lets it go again and again at random,
 * with the guard's own code. The last line on standard error is "holds N".
 *
 * It exits as the command does, or with 125 and the reason if a hold has harmed it. With a SEED of
 * "sigstop" it uses that signal instead, to show what a test would catch. With JOSTLE_FOR_MEMORY
 * set, it holds only as a wait for memory does, and never as a suspension does.
 */
#include "guard/hold/holder.h"
#include "sys/clock.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HARMED = 125, LONGEST_US = 1500 };

static struct {
    Tree tree;
    Holder holder;
    sigset_t children;
    pid_t first;
    int status;
} job;

/* Attends to the job for up to LONGEST_US. */
static void pass_time(void)
{
    int64_t until_ns = clock_steady_ns() + random() % LONGEST_US * 1000;
    for (int64_t left_ns; job.first && (left_ns = until_ns - clock_steady_ns()) > 0;) {
        sigtimedwait(&job.children, NULL, &(struct timespec){.tv_nsec = left_ns});
        int status;
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
            holder_take_status(&job.holder, pid, status);
            if (pid == job.first && !WIFSTOPPED(status)) {
                job.first = 0;
                job.status = status;
            }
        }
    }
}

static Grip random_grip(void)
{
    if (random() % 2)
        return HOLD_LIGHTLY;
    return getenv("JOSTLE_FOR_MEMORY") ? HOLD_FIRMLY : HOLD_WHOLLY;
}

static void hold_once(bool by_signal)
{
    tree_refresh(&job.tree, REFRESH_ALL);
    tree_expect_activity(&job.tree);
    if (by_signal)
        tree_suspend(&job.tree);
    else
        holder_hold(&job.holder, &job.tree, random_grip());
    if (random() % 4) /* else it is let go before it has even stopped */
        pass_time();
    tree_continue(&job.tree);
    holder_release(&job.holder);
    pass_time();
    holder_go_on(&job.holder);
}

int main(int count, char **words)
{
    Error err;
    if (count < 3 || !tree_open(&job.tree, 1, &err))
        return 2;
    srandom((unsigned)strtoul(words[1], NULL, 10));
    tree_reset(&job.tree);
    setenv("JOSTLED", "1", 1);
    job.first = fork();
    if (job.first == 0)
        _exit(execvp(words[2], words + 2) ? 127 : 0);
    sigaddset(&job.children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &job.children, NULL);

    int holds = 0;
    for (; job.first && !*job.holder.damage; holds++)
        hold_once(strcmp(words[1], "sigstop") == 0);
    if (*job.holder.damage)
        fprintf(stderr, "%s\n", job.holder.damage);
    fprintf(stderr, "holds %d\n", holds);
    tree_kill(&job.tree);
    return *job.holder.damage      ? HARMED
           : WIFEXITED(job.status) ? WEXITSTATUS(job.status)
                                   : 128 + WTERMSIG(job.status);
}
