/* Calls that a signal makes fail with EINTR; and signals, threads and job control themselves. */
#include "calls.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

enum { ROUNDS = 40, HOUR_S = 3600, HOUR_MS = 1000 * HOUR_S };

static void (*deed)(int);

static void do_deeds(int fd)
{
    for (int i = 0; i < ROUNDS; i++) {
        dawdle();
        deed(fd);
    }
}

/* A child that does it ROUNDS times. */
static pid_t again_and_again(void (*what)(int), int fd)
{
    deed = what;
    return in_child(do_deeds, fd);
}

static void ring(int fd)
{
    EXPECT(eventfd_write(fd, 1), 0);
}

static void take_ring(int fd)
{
    EXPECT(eventfd_read(fd, &(eventfd_t){0}), 0);
}

static void polling(void)
{
    int bell = eventfd(0, EFD_SEMAPHORE), set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    sigset_t none = {0};
    EXPECT(epoll_ctl(set, EPOLL_CTL_ADD, bell, &event), 0);
    pid_t peer = again_and_again(ring, bell);
    for (int i = 0; i < ROUNDS; i++) {
        fd_set readable = {0};
        FD_SET(bell, &readable);
        if (i % 4 == 0)
            EXPECT(epoll_wait(set, &event, 1, -1), 1);
        else if (i % 4 == 1)
            EXPECT(epoll_pwait(set, &event, 1, HOUR_MS, &none), 1);
        else if (i % 4 == 2)
            EXPECT(poll(&(struct pollfd){bell, POLLIN}, 1, HOUR_MS), 1);
        else
            EXPECT(select(bell + 1, &readable, NULL, NULL, &(struct timeval){HOUR_S}), 1);
        take_ring(bell);
    }
    expect_clean_exit(peer);
}

static void post(int set)
{
    EXPECT(semop(set, &(struct sembuf){.sem_op = 1}, 1), 0);
}

static void mail(int queue)
{
    EXPECT(msgsnd(queue, &(long){1}, 0, 0), 0);
}

static void system_v(void)
{
    int set = semget(IPC_PRIVATE, 1, 0600), queue = msgget(IPC_PRIVATE, 0600);
    pid_t poster = again_and_again(post, set), mailer = again_and_again(mail, queue);
    int failures = 0;
    for (int i = 0; i < ROUNDS; i++) {
        struct timespec hour = {HOUR_S};
        failures += semtimedop(set, &(struct sembuf){.sem_op = -1}, 1, i % 2 ? &hour : NULL) != 0;
        failures += msgrcv(queue, &(long){0}, 0, 0, 0) != 0;
    }
    EXPECT(waitpid(poster, NULL, 0) + waitpid(mailer, NULL, 0), poster + mailer);
    EXPECT(semctl(set, 0, IPC_RMID) || msgctl(queue, IPC_RMID, NULL), 0);
    EXPECT(failures, 0);
}

static void signal_parent(int number)
{
    EXPECT(kill(getppid(), number), 0);
}

static void waiting_for_signals(void)
{
    sigset_t wanted = {0};
    sigaddset(&wanted, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    pid_t peer = again_and_again(signal_parent, SIGRTMIN);
    for (int i = 0; i < ROUNDS; i++)
        EXPECT(sigtimedwait(&wanted, NULL, i % 2 ? &(struct timespec){HOUR_S} : NULL), SIGRTMIN);
    expect_clean_exit(peer);
}

static struct sockaddr_un door = {.sun_family = AF_UNIX};
static socklen_t door_length = sizeof door;

static void knock(int unused)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, unused);
    struct timeval hour = {HOUR_S};
    EXPECT(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &hour, sizeof hour), 0);
    EXPECT(connect(fd, (struct sockaddr *)&door, door_length), 0);
    close(fd);
}

static void accepting(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval hour = {HOUR_S};
    EXPECT(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour), 0);
    EXPECT(bind(listener, (struct sockaddr *)&door, sizeof door.sun_family) || listen(listener, 0),
           0);
    EXPECT(getsockname(listener, (struct sockaddr *)&door, &door_length), 0);
    pid_t peer = again_and_again(knock, 0);
    for (int i = 0; i < ROUNDS; i++) {
        EXPECT(close(accept(listener, NULL, NULL)), 0);
        for (int slow = 0; i > ROUNDS / 2 && slow < 3; slow++) /* so that connect waits too */
            dawdle();
    }
    expect_clean_exit(peer);
}

static int bells[ROUNDS];

static void ring_next(int unused)
{
    static int next;
    ring(bells[next++ + unused]);
}

static void asynchronous_io(void)
{
    aio_context_t context = 0;
    struct iocb polls[ROUNDS];
    struct io_event events[ROUNDS] = {0};
    EXPECT(syscall(SYS_io_setup, ROUNDS, &context), 0);
    for (unsigned i = 0; i < ROUNDS; i++) {
        bells[i] = eventfd(0, 0);
        polls[i] = (struct iocb){.aio_data = i + 1,
                                 .aio_lio_opcode = IOCB_CMD_POLL,
                                 .aio_fildes = (unsigned)bells[i],
                                 .aio_buf = POLLIN};
        EXPECT(syscall(SYS_io_submit, context, 1, &(struct iocb *){&polls[i]}), 1);
    }
    pid_t peer = again_and_again(ring_next, 0);
    EXPECT(syscall(SYS_io_getevents, context, ROUNDS, ROUNDS, events, NULL), ROUNDS);
    unsigned long long sum = 0;
    for (int i = 0; i < ROUNDS; i++)
        sum += events[i].data;
    EXPECT(sum, ROUNDS * (ROUNDS + 1) / 2);
    expect_clean_exit(peer);
}

static void submission_ring(void)
{
    struct io_uring_params shape = {0};
    int fd = (int)syscall(SYS_io_uring_setup, ROUNDS, &shape);
    if (fd < 0) /* many sites turn it off */
        return;
    size_t size = shape.sq_off.array + shape.sq_entries * sizeof(unsigned);
    unsigned *rings = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entries = mmap(NULL, ROUNDS * sizeof *entries, PROT_READ | PROT_WRITE,
                                        MAP_SHARED, fd, IORING_OFF_SQES);
    for (unsigned i = 0; i < ROUNDS; i++) {
        bells[i] = eventfd(0, 0);
        entries[i] = (struct io_uring_sqe){
            .opcode = IORING_OP_POLL_ADD, .fd = bells[i], .poll_events = POLLIN};
        rings[shape.sq_off.array / sizeof *rings + i] = i;
    }
    rings[shape.sq_off.tail / sizeof *rings] = ROUNDS;
    pid_t peer = again_and_again(ring_next, 0);
    EXPECT(syscall(SYS_io_uring_enter, fd, ROUNDS, ROUNDS, IORING_ENTER_GETEVENTS, NULL, 0),
           ROUNDS);
    EXPECT(rings[shape.cq_off.tail / sizeof *rings], ROUNDS);
    expect_clean_exit(peer);
}

static char own_file[32];

static void lock_for_a_while(int unused)
{
    int fd = open(own_file, O_RDWR | unused);
    EXPECT(flock(fd, LOCK_EX), 0);
    dawdle();
    close(fd);
}

static void locks_and_watches(void)
{
    snprintf(own_file, sizeof own_file, "/proc/self/fd/%d", memfd_create("lock", 0));
    int watcher = inotify_init();
    EXPECT(inotify_add_watch(watcher, own_file, IN_OPEN) >= 0, 1);
    pid_t peer = again_and_again(lock_for_a_while, 0);
    struct inotify_event event;
    EXPECT(read(watcher, &event, sizeof event), sizeof event);
    do_deeds(0);
    expect_clean_exit(peer);
}

static volatile sig_atomic_t handled;

static void count_signal(int number)
{
    handled += number > 0;
}

/* A real signal must still end a wait, and come exactly once. */
static void real_signals(void)
{
    sigset_t blocked = {0}, none = {0};
    sigaddset(&blocked, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    sigaction(SIGRTMIN + 1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    int set = epoll_create1(0);
    pid_t peer = again_and_again(signal_parent, SIGRTMIN + 1);
    while (handled < ROUNDS) {
        int before = handled;
        EXPECT(epoll_pwait(set, &(struct epoll_event){0}, 1, -1, &none), -1);
        EXPECT(handled > before, 1);
    }
    expect_clean_exit(peer);
    EXPECT(handled, ROUNDS);
}

/* Nobody reads the pipe, so only a signal can end the write, with as much as the pipe holds. */
static void alarm_ends_a_write(void)
{
    static char bytes[1 << 20];
    int ends[2];
    timer_t timer = NULL;
    EXPECT(pipe(ends) || timer_create(CLOCK_MONOTONIC, NULL, &timer), 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    EXPECT(timer_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL), 0);
    for (int i = 0; i < 4; i++) {
        ssize_t count = write(ends[1], bytes, sizeof bytes);
        EXPECT(count > 0 && count < (ssize_t)sizeof bytes, 1);
        EXPECT(read(ends[0], bytes, sizeof bytes), count);
    }
    timer_delete(timer);
}

static _Atomic pid_t poller_tid;

static long figure_after(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

/* A thread that is made between a guard's listing of the threads and its next call is not shielded.
 */
static void await_hold_of_poller(void)
{
    for (bool is_held = !getenv("JOSTLED"); !is_held; dawdle()) {
        char path[64], status[4096] = "";
        snprintf(path, sizeof path, "/proc/self/task/%d/status", poller_tid);
        int fd = open(path, O_RDONLY);
        is_held = fd >= 0 && read(fd, status, sizeof status - 1) > 0 &&
                  (figure_after(status, "TracerPid:") ||
                   figure_after(status, "\nvoluntary_ctxt_switches:") > 4);
        close(fd);
    }
}

static void *poll_until_rung(void *bell)
{
    poller_tid = gettid();
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    EXPECT(epoll_ctl(set, EPOLL_CTL_ADD, *(int *)bell, &event), 0);
    EXPECT(epoll_wait(set, &event, 1, -1), 1);
    return NULL;
}

static int start_bell;

static void end_soon(int count)
{
    for (int i = 0; i < count; i++)
        dawdle();
}

static void dawdle_and_end(int count)
{
    take_ring(start_bell);
    end_soon(count);
}

/* SIGCHLD is ignored here, so it must disturb no thread. It is blocked while one is being made. */
static void children_of_threads(void)
{
    int bell = eventfd(0, 0);
    start_bell = eventfd(0, EFD_SEMAPHORE);
    pid_t children[ROUNDS];
    for (int i = 0; i < ROUNDS; i++)
        children[i] = in_child(dawdle_and_end, i);
    pthread_t poller;
    EXPECT(pthread_create(&poller, NULL, poll_until_rung, &bell), 0);
    await_hold_of_poller();
    EXPECT(eventfd_write(start_bell, ROUNDS), 0);
    for (int i = 0; i < ROUNDS; i++)
        expect_clean_exit(children[i]);
    ring(bell);
    EXPECT(pthread_join(poller, NULL), 0);
}

/* One child stays throughout: a thread that is held as it forks its only one is not shielded. */
static void children_in_turn(void)
{
    int bell = eventfd(0, 0);
    start_bell = eventfd(0, 0);
    pid_t lasting = in_child(dawdle_and_end, 0), brief[4];
    pthread_t poller;
    EXPECT(pthread_create(&poller, NULL, poll_until_rung, &bell), 0);
    await_hold_of_poller();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 4; i++)
            brief[i] = in_child(end_soon, i);
        for (int i = 0; i < 4; i++)
            expect_clean_exit(brief[i]);
    }
    ring(bell);
    EXPECT(pthread_join(poller, NULL), 0);
    ring(start_bell);
    expect_clean_exit(lasting);
}

static void *post_and_end(void *semaphore)
{
    dawdle();
    sem_post(semaphore);
    return NULL;
}

static void *run_true(void *unused)
{
    execlp("true", "true", unused, NULL);
    _exit(1);
}

static void exec_from_a_thread(int unused)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, run_true, NULL), unused);
    for (;;)
        sched_yield();
}

static void threads_and_programs(void)
{
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    for (int i = 0; i < ROUNDS / 4; i++) {
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, post_and_end, &semaphore), 0);
        EXPECT(sem_wait(&semaphore) || pthread_join(thread, NULL), 0);
        pid_t child;
        EXPECT(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ), 0);
        expect_clean_exit(child);
        expect_clean_exit(in_child(exec_from_a_thread, 0));
    }
}

static void spin(int unused)
{
    (void)unused;
    for (;;)
        sched_yield();
}

static void job_control(void)
{
    int status;
    pid_t child = in_child(spin, 0);
    for (int i = 0; i < ROUNDS; i++) {
        EXPECT(kill(child, SIGSTOP) || waitpid(child, &status, WUNTRACED) != child, 0);
        EXPECT(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP, 1);
        dawdle();
        EXPECT(waitpid(child, &status, WUNTRACED | WCONTINUED | WNOHANG), 0);
        EXPECT(kill(child, SIGCONT) || waitpid(child, &status, WCONTINUED) != child, 0);
        EXPECT(WIFCONTINUED(status), 1);
    }
    EXPECT(kill(child, SIGTERM) || waitpid(child, &status, WUNTRACED) != child, 0);
    EXPECT(status, SIGTERM);
}

const Case wait_cases[] = {
    CASE(polling),
    CASE(system_v),
    CASE(waiting_for_signals),
    CASE(accepting),
    CASE(asynchronous_io),
    CASE(submission_ring),
    CASE(locks_and_watches),
    CASE(real_signals),
    CASE(alarm_ends_a_write),
    CASE(children_of_threads),
    CASE(children_in_turn),
    CASE(threads_and_programs),
    CASE(job_control),
    {0},
};
