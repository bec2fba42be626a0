#include "pool/service.h"

#include "pool/pool.h"
#include "pool/tenancy.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { TICK_MS = 1000, SLURM_PATIENCE_MS = 30000, UNREAD_REPLY_BYTES = 64 << 20 };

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
    Tenancy tenancy;
    Loop *loop;
    Settings *settings;
    Pool *pool;    /* NULL while the store cannot be used */
    Error failure; /* why not */
    Map sessions;  /* by id */
    CallerId last_id;
    Watch listener, signals;
    Timer tick;
    int64_t busy_ms; /* when it last had something to do */
    int64_t off_ms;  /* when it was told to go; or 0 */
    bool stays, is_signalled, is_done;
};

static void log_line(void *context, const char *line)
{
    tenancy_log(&((Service *)context)->tenancy, line);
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
                                  .config = str_from(session->service->settings->identity)});
    send_frame(session, buf_str(&frame));
}

static bool open_pool(Service *service)
{
    PoolHost host = {.home = service->tenancy.home,
                     .on_network = service->tenancy.on_network,
                     .loop = service->loop,
                     .answer = pass_answer,
                     .log = log_line,
                     .context = service};
    if (!service->pool && !service->off_ms)
        service->pool = pool_open(&host, service->settings, &service->failure);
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
    Settings *settings = settings_load(service->tenancy.home, findings, err);
    if (!settings || (service->pool && !pool_reconfigure(service->pool, settings, err))) {
        settings_free(settings);
        return fail_context(err, NO_ORIGIN, "the old config stays in force");
    }
    settings_free(service->settings);
    service->settings = settings;
    return true;
}

static void turn_off(Service *service, bool fast)
{
    service->off_ms = clock_steady_ms();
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
        Error ignored;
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
    if (!tenancy_stands(&service->tenancy) && !service->off_ms)
        turn_off(service, true);
    if (!open_pool(service))
        return;

    if (service->stays || service->sessions.count || !pool_is_idle(service->pool))
        service->busy_ms = now_ms;
    else if (now_ms - service->busy_ms >= service->settings->idle_exit_s * 1000)
        service->is_done = true;
    pool_tick(service->pool);
}

static bool watch_signals(Service *service, Error *err)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    service->signals =
        (Watch){signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), on_signal, service};
    return loop_watch(service->loop, &service->signals, err);
}

static bool start(Service *service, const char *home, Buf *findings, Error *err)
{
    if (!tenancy_begin(&service->tenancy, home, err) || !(service->loop = loop_new(err)) ||
        !(service->settings = settings_load(home, findings, err)) || !watch_signals(service, err) ||
        !tenancy_listen(&service->tenancy, err))
        return false;
    if (!open_pool(service)) {
        *err = service->failure;
        return false;
    }
    service->listener = (Watch){service->tenancy.listen_fd, on_connection, service};
    loop_arm(service->loop, &service->tick, TICK_MS);
    return loop_watch(service->loop, &service->listener, err);
}

Service *service_open(const char *home, Buf *findings, Error *err)
{
    Service *service = xmalloc(sizeof *service);
    *service = (Service){.signals.fd = -1,
                         .tick = {.due = on_tick, .context = service},
                         .busy_ms = clock_steady_ms()};
    if (start(service, home, findings, err))
        return service;
    service_close(service);
    return NULL;
}

void service_redirect_errors(const Service *service)
{
    AUTO_CLOSE int log = tenancy_open_log(&service->tenancy);
    dup2(log >= 0 ? log : STDIN_FILENO, STDERR_FILENO);
}

/* Runs in Slurm are waited for only a while: its controller may be down, and they can be found
 * later. */
static bool may_leave(const Service *service)
{
    if (!service->is_done && !service->is_signalled && !service->off_ms)
        return false;
    if (!service->pool)
        return true;
    bool gives_up_on_slurm = clock_steady_ms() - service->off_ms > SLURM_PATIENCE_MS;
    return service->is_signalled || (pool_is_committed(service->pool) &&
                                     pool_count_runs(service->pool, gives_up_on_slurm) == 0);
}

void service_run(Service *service, bool stays)
{
    service->stays = stays;
    while (!may_leave(service)) {
        loop_turn(service->loop, !service->pool || !pool_has_work_in_hand(service->pool));
        if (service->pool && !pool_work(service->pool, &service->failure))
            recover_from_failure(service);
    }
}

void service_close(Service *service)
{
    bool unfinished =
        !service->off_ms && !service->is_done && !(service->pool && pool_is_idle(service->pool));
    close_pool(service);
    tenancy_end(&service->tenancy, unfinished);
    MAP_EACH(entry, &service->sessions) {
        Session *session = entry->value;
        if (session->wants_off) {
            /* The socket closes as the process ends, which is how the client knows that it has. */
            reply_with(session, STR(""), &no_error);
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
