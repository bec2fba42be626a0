#include "pool/service/service.h"

#include "client/home.h"
#include "client/origin.h"
#include "engine/allocation.h"
#include "pool/pool.h"
#include "pool/service/home_lock.h"
#include "pool/service/keeper.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/mark.h"
#include "sys/path.h"
#include "sys/scheduling.h"
#include "sys/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    MOST_OFF_TRIES = 3,
    TICK_MS = 1000,
    SLURM_PATIENCE_MS = 30000,
    UNREAD_REPLY_BYTES = 64 << 20
};

typedef struct {
    Service *service;
    CallerId id;
    Channel channel;
    Watch watch;
    Intake *intake;
    bool is_waiting; /* for an answer from the pool */
    bool is_spoilt;  /* a failure of the store has lost part of its submission */
    bool wants_off;
} Session;

struct Service {
    ServiceStart start;
    HomeLock lock;
    Keeper keeper;
    Loop *loop;
    Settings *settings;
    Pool *pool;    /* NULL while the store cannot be used */
    Error failure; /* why not */
    Map sessions;  /* by id */
    CallerId last_id;
    Watch listener, signals;
    bool is_deaf; /* the listener is not being watched */
    Timer tick;
    int64_t busy_ms;            /* when it last had something to do */
    int64_t off_ms;             /* when it was told to go; or 0 */
    int64_t cutoff_ms, span_ms; /* as in PoolHost */
    bool is_off_fast;
    int off_tries;      /* at opening the pool again, since then */
    bool has_late_work; /* it has taken some since then, which another service must run */
    bool is_signalled, is_done;
};

static void log_line(void *context, const char *line)
{
    home_lock_log(&((Service *)context)->lock, line);
}

static void send_frame(Session *session, Str frame)
{
    session->is_waiting = false;
    channel_queue(&session->channel, frame);
    loop_want_write(session->service->loop, &session->watch, !channel_flush(&session->channel));
}

static void pass_answer(void *context, CallerId caller, Str reply)
{
    Session *session = map_get(&((Service *)context)->sessions, MAP_KEY(caller));
    if (session)
        send_frame(session, reply);
}

static const Error no_error;

static void reply_with(Session *session, Str text, const Error *err)
{
    AUTO_BUF Buf message = {0};
    AUTO_BUF Buf frame = {0};
    error_format(&message, err);
    reply_encode(&frame, &(Reply){.error = buf_str(&message),
                                  .text = text,
                                  .number = err == &session->service->failure ? REPLY_TRY_LATER : 0,
                                  .config = str_from(session->service->settings->identity)});
    send_frame(session, buf_str(&frame));
}

static MachineMemory measure_machine(void *context)
{
    (void)context;
    return machine_memory("");
}

static bool open_pool(Service *service)
{
    PoolHost host = {.home = service->lock.home,
                     .on_network = service->lock.on_network,
                     .cutoff_ms = service->cutoff_ms,
                     .span_ms = service->span_ms,
                     .loop = service->loop,
                     .engines = engine_kinds,
                     .measure = measure_machine,
                     .answer = pass_answer,
                     .log = log_line,
                     .context = service};
    if (service->pool)
        return true;
    service->pool = pool_open(&host, service->settings, &service->failure);
    if (service->pool && service->off_ms)
        pool_drain(service->pool, service->is_off_fast);
    return service->pool;
}

static void close_pool(Service *service)
{
    MAP_EACH(entry, &service->sessions) {
        Session *session = entry->value;
        session->is_spoilt |= session->intake && !session->is_waiting;
        intake_free(service->pool, session->intake);
        session->intake = NULL;
    }
    pool_close(service->pool);
    service->pool = NULL;
}

static void recover_from_failure(Service *service)
{
    log_line(service, service->failure.message);
    close_pool(service);
    MAP_EACH(entry, &service->sessions) {
        if (((Session *)entry->value)->is_waiting)
            reply_with(entry->value, STR(""), &service->failure);
    }
}

static bool reconfigure(Service *service, Buf *findings, Error *err)
{
    Settings *settings = settings_load(service->lock.home, engine_kinds, findings, err);
    if (!settings || (service->pool && !pool_reconfigure(service->pool, settings, err))) {
        settings_free(settings);
        return fail_context(err, NO_ORIGIN, "the old config stays in force");
    }
    settings_free(service->settings);
    service->settings = settings;
    return true;
}

/* A pool that is being turned off stays off after a crash too. */
static void tend_keeper(Service *service)
{
    Error err;
    bool had_one = service->keeper.pid;
    if (service->off_ms && !service->has_late_work)
        keeper_dismiss(&service->keeper);
    else if (!keeper_ensure(&service->keeper, &service->start, &err) && had_one)
        log_line(service, err.message);
}

/* What the pool's own jobs ask for as they are vacated must not undo the `off`. */
static bool brings_work(const Session *session, const Request *request)
{
    ChangeKind change = request->change.kind;
    bool may_start_jobs =
        request->kind == REQUEST_COMMIT ||
        (request->kind == REQUEST_CHANGE && (change == CHANGE_RELEASE || change == CHANGE_EDIT));
    return may_start_jobs && mark_of(socket_peer(session->channel.fd)) == mark_of(0);
}

static void turn_off(Service *service, bool fast)
{
    service->off_ms = clock_steady_ms();
    service->is_off_fast |= fast;
    service->has_late_work = false;
    tend_keeper(service);
    if (service->pool)
        pool_drain(service->pool, fast);
}

static void serve(Session *session, const Request *request)
{
    Service *service = session->service;
    bool expects_reply = request->kind != REQUEST_CLUSTER && request->kind != REQUEST_JOBS;
    if (request->kind == REQUEST_OFF) {
        session->wants_off = true;
        turn_off(service, request->flag);
    } else if (request->kind == REQUEST_RECONFIG) {
        AUTO_BUF Buf findings = {0};
        Error err;
        bool done = reconfigure(service, &findings, &err);
        reply_with(session, buf_str(&findings), done ? &no_error : &err);
    } else if (!session->is_spoilt && open_pool(service)) {
        session->is_waiting = expects_reply;
        if (service->off_ms && brings_work(session, request)) {
            service->has_late_work = true;
            tend_keeper(service);
        }
        pool_serve(service->pool, session->id, request, &session->intake);
    } else {
        session->is_spoilt = !expects_reply;
        if (expects_reply)
            reply_with(session, STR(""), &service->failure);
    }
}

static void free_session(Session *session)
{
    loop_unwatch(session->service->loop, &session->watch);
    intake_free(session->service->pool, session->intake);
    channel_close(&session->channel);
    free(session);
}

static void on_session(void *context)
{
    Session *session = context;
    Channel *channel = &session->channel;
    if (session->watch.wants_write)
        loop_want_write(session->service->loop, &session->watch, !channel_flush(channel));

    channel_fill(channel);
    for (Str frame; channel->out.len < UNREAD_REPLY_BYTES && channel_next(channel, &frame);) {
        Request request;
        Error err;
        if (request_decode(frame, &request, &err))
            serve(session, &request);
        else
            reply_with(session, STR(""), &err);
    }
    if (channel->ended || channel->out.len >= UNREAD_REPLY_BYTES)
        free_session(map_remove(&session->service->sessions, MAP_KEY(session->id)));
}

static void on_connection(void *context)
{
    Service *service = context;
    for (int fd; (fd = socket_accept(service->listener.fd)) >= 0;) {
        service->is_done = false;
        Error ignored; /* the client finds its socket closed, and asks again */
        Session *session = xmalloc(sizeof *session);
        *session = (Session){.service = service,
                             .id = ++service->last_id,
                             .channel.fd = fd,
                             .watch = {.fd = fd, .ready = on_session, .context = session}};
        if (loop_watch(service->loop, &session->watch, &ignored))
            map_put(&service->sessions, MAP_KEY(session->id), session);
        else
            free_session(session);
    }

    /* With no descriptor to spare, the listener would stay ready and keep the loop spinning. */
    service->is_deaf = errno == EMFILE || errno == ENFILE;
    if (service->is_deaf)
        loop_unwatch(service->loop, &service->listener);
}

/* Without its socket, which a cleaner of old files may take, no command could reach the service. */
static void keep_listening(Service *service)
{
    AUTO_ARENA Arena arena = {0};
    HomeLock *lock = &service->lock;
    Error next_time;
    if (access(path_join(&arena, lock->home, HOME_SOCKET), F_OK) != 0 && errno == ENOENT &&
        !service->off_ms) {
        int fd = socket_listen(path_join(&arena, lock->home, HOME_SOCKET), &next_time);
        if (fd < 0)
            return;
        loop_unwatch(service->loop, &service->listener);
        fd_close(&lock->listen_fd);
        service->listener.fd = lock->listen_fd = fd;
        service->is_deaf = true;
    }
    if (service->is_deaf)
        service->is_deaf = !loop_watch(service->loop, &service->listener, &next_time);
}

static void on_signal(void *context)
{
    Service *service = context;
    struct signalfd_siginfo info;
    if (read(service->signals.fd, &info, sizeof info) != sizeof info)
        return;
    AUTO_BUF Buf findings = {0};
    Error err;
    if (info.ssi_signo != SIGHUP)
        service->is_signalled = true;
    else if (!reconfigure(service, &findings, &err))
        log_line(service, err.message);
}

static void on_tick(void *context)
{
    Service *service = context;
    int64_t now_ms = clock_steady_ms();
    loop_arm(service->loop, &service->tick, TICK_MS);
    if (!home_lock_is_held(&service->lock) && !service->off_ms)
        turn_off(service, true);
    tend_keeper(service);
    keep_listening(service);
    if (!open_pool(service))
        return;
    if (!service->off_ms && pool_is_out_of_time(service->pool)) {
        log_line(service, "this allocation has too little time left; the jobs wait for the next");
        turn_off(service, false);
    }

    if (service->start.stays || service->sessions.count || !pool_is_idle(service->pool))
        service->busy_ms = now_ms;
    else if (now_ms - service->busy_ms >= service->settings->idle_exit_s * 1000)
        service->is_done = true;
    pool_tick(service->pool);
}

static bool watch_signals(Service *service, Error *err)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    service->signals =
        (Watch){signals_open(SIGNALS(SIGTERM, SIGINT, SIGHUP), err), on_signal, service};
    return service->signals.fd >= 0 && loop_watch(service->loop, &service->signals, err);
}

/* An `off` may have come and gone since whoever started this service looked. */
static bool take_folder(Service *service, Error *err)
{
    const char *home = service->start.home;
    if (!home_lock_take(&service->lock, home, err) || !origin_check(home, err))
        return false;
    if (service->start.revives && !home_is_unfinished(home)) {
        error_set(err, NO_ORIGIN, EEXIST, "the pool has been turned off");
        return false;
    }
    if (service->start.revives)
        log_line(service, "taking over what the last service left unfinished");
    if (!origin_record(home, err))
        log_line(service, err->message);
    return true;
}

static void find_time_left(Service *service)
{
    int64_t left_ms = allocation_left_ms();
    if (left_ms == INT64_MAX)
        return;
    service->span_ms = left_ms - allocation_grace_ms(left_ms);
    service->cutoff_ms = clock_steady_ms() + service->span_ms;
}

static bool begin(Service *service, Buf *findings, Error *err)
{
    const char *home = service->start.home;
    if (!take_folder(service, err) || !(service->loop = loop_new(err)) ||
        !(service->settings = settings_load(home, engine_kinds, findings, err)) ||
        !watch_signals(service, err) || !home_lock_listen(&service->lock, err))
        return false;
    find_time_left(service);
    if (!open_pool(service)) {
        *err = service->failure;
        return false;
    }

    /* Not sooner: the choice of a meter must come before the service has a child. */
    if (!keeper_ensure(&service->keeper, &service->start, err))
        log_line(service, err->message);
    service->listener = (Watch){service->lock.listen_fd, on_connection, service};
    loop_arm(service->loop, &service->tick, TICK_MS);
    return loop_watch(service->loop, &service->listener, err);
}

Service *service_open(const ServiceStart *start, Buf *findings, Error *err)
{
    Service *service = xmalloc(sizeof *service);
    *service = (Service){.start = *start,
                         .signals.fd = -1,
                         .tick = {.due = on_tick, .context = service},
                         .busy_ms = clock_steady_ms()};
    if (begin(service, findings, err))
        return service;
    service_close(service);
    return NULL;
}

void service_redirect_errors(const Service *service)
{
    AUTO_CLOSE int log = home_lock_open_log(&service->lock);
    dup2(log >= 0 ? log : STDIN_FILENO, STDERR_FILENO);
}

/* Runs in Slurm are waited for only a while: its controller may be down, and they can be found
 * later. */
static bool may_leave(const Service *service)
{
    if (!service->is_done && !service->is_signalled && !service->off_ms)
        return false;
    if (!service->pool)
        return service->is_signalled || !service->off_ms || service->off_tries == MOST_OFF_TRIES;
    bool gives_up_on_slurm = clock_steady_ms() - service->off_ms > SLURM_PATIENCE_MS;
    return service->is_signalled || (pool_is_committed(service->pool) &&
                                     pool_count_runs(service->pool, gives_up_on_slurm) == 0);
}

void service_run(Service *service)
{
    /* A job that has reached its lease stands still until we answer, however busy the CPUs are. */
    scheduling_ask_for_prompt_wakeups();
    while (!may_leave(service)) {
        if (service->off_ms && !service->pool) {
            service->off_tries++;
            if (!home_lock_is_held(&service->lock) || !open_pool(service))
                continue;
        }
        loop_turn(service->loop, !service->pool || !pool_has_work_in_hand(service->pool));
        home_lock_renew(&service->lock);
        if (service->pool && !pool_work(service->pool, &service->failure))
            recover_from_failure(service);
    }
}

void service_close(Service *service)
{
    bool has_failed = !service->pool;
    bool is_drained = service->off_ms && !service->is_signalled;
    bool unfinished =
        has_failed || (!is_drained && !service->is_done && !pool_is_idle(service->pool));
    if (has_failed)
        error_add_context(&service->failure, NO_ORIGIN,
                          "the service has gone, but could not stop the running jobs");

    /* The keeper that is left starts a service for the late work, once this process has ended. */
    bool hands_over = service->has_late_work && !service->is_signalled;
    if (!hands_over)
        keeper_dismiss(&service->keeper);
    close_pool(service);
    home_lock_release(&service->lock, unfinished || service->has_late_work);
    MAP_EACH(entry, &service->sessions) {
        Session *session = entry->value;
        if (session->wants_off) {
            /* The socket closes as the process ends, which is how the client knows that it has. */
            reply_with(session, STR(""), has_failed ? &service->failure : &no_error);
            fd_take(&session->channel.fd);
        }
        free_session(session);
    }
    map_free(&service->sessions);
    fd_close(&service->signals.fd);
    settings_free(service->settings);
    loop_free(service->loop);
    free(service);
}
