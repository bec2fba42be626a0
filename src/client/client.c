#include "client/client.h"

#include "base/wire.h"
#include "client/home.h"
#include "client/host_claim.h"
#include "client/origin.h"
#include "client/start.h"
#include "config/config.h"
#include "store/reader.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/fd.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    BATCH_JOBS = 256,
    BATCH_BYTES = 64 << 10,
    REPEATABLE_BYTES = 16 << 20, /* a larger submission fails if the service dies during it */
    MOST_TRIES = 20,
    REVIVE_EVERY_MS = 3000,
};

struct Client {
    char *home;
    StartWhen start;
    Channel channel;
    int64_t token;  /* of the request in hand */
    Buf unanswered; /* its frames, as wire strings, to send again after a crash */
    bool too_large; /* some of them were not kept */
    Buf batch;      /* deltas not yet sent */
    int batch_jobs;
    int32_t submitted_jobs;
    Reply reply;
};

Client *client_connect(const char *home, StartWhen start, Error *err)
{
    int64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token) {
        error_set_errno(err, "cannot get random bytes");
        return NULL;
    }
    int fd = service_reach(home, start, err);
    if (fd < 0)
        return NULL;
    Client *client = xmalloc(sizeof *client);
    *client = (Client){.home = xstrdup(home), .start = start, .channel.fd = fd, .token = token / 2};
    return client;
}

void client_close(Client *client)
{
    if (!client)
        return;
    channel_close(&client->channel);
    buf_free(&client->unanswered);
    buf_free(&client->batch);
    free(client->home);
    free(client);
}

bool client_revive(const char *home, Error *err)
{
    if (!service_may_live_here(home, err))
        return true;
    /* A reader that polls must not start a service that keeps dying as often as it looks. */
    static int64_t next_try_ms;
    if (clock_steady_ms() < next_try_ms)
        return true;
    AUTO_CLOSE int fd = service_reach(home, START_NEVER, err);
    if (fd >= 0 || err->code != ESRCH)
        return fd >= 0;
    if (!home_is_unfinished(home) || !origin_check(home, err))
        return true;
    next_try_ms = clock_steady_ms() + REVIVE_EVERY_MS;

    /* The queue can be read from any host, whether or not that one may have the service. */
    AUTO_ARENA Arena arena = {0};
    ServiceStart start = {.home = home, .revives = true};
    HolderState elsewhere = host_holder(&arena, home).state;
    if (elsewhere == HOLDER_DEAD && !service_start(&start, -1, err) &&
        host_holder(&arena, home).state == HOLDER_DEAD)
        store_undo_torn_commit(home);
    return elsewhere != HOLDER_NONE || service_start(&start, STDERR_FILENO, err);
}

const char *client_pool_config(const Client *client)
{
    return client->reply.config.ptr;
}

const Reply *client_reply(const Client *client)
{
    return &client->reply;
}

static void send_request(Client *client, Request request)
{
    AUTO_BUF Buf frame = {0};
    request.token = client->token;
    request_encode(&frame, &request);
    channel_queue(&client->channel, buf_str(&frame));
    if (client->channel.out.len >= BATCH_BYTES || client->batch_jobs == BATCH_JOBS)
        channel_flush(&client->channel);

    /* Without the rest, a commit that is sent again still learns whether it had taken effect. */
    client->too_large |= client->unanswered.len > REPEATABLE_BYTES;
    if (client->too_large)
        buf_clear(&client->unanswered);
    wire_put_str(&client->unanswered, buf_str(&frame));
}

static bool send_again(Client *client, StartWhen start, Error *err)
{
    channel_close(&client->channel);
    client->channel.fd = service_reach(client->home, start, err);
    for (WireReader frames = {.rest = buf_str(&client->unanswered)}; frames.rest.len;)
        channel_queue(&client->channel, wire_get_str(&frames));
    return client->channel.fd >= 0;
}

static bool receive_reply(Client *client, StartWhen start, Error *err)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        Str frame;
        channel_flush(&client->channel);
        if (channel_receive(&client->channel, &frame))
            return reply_decode(frame, &client->reply, err);
        service_pause_before_try(tries);
        if (!send_again(client, start, err))
            return false;
    }
    error_set(err, NO_ORIGIN, EAGAIN,
              "the pool's service keeps ending without an answer; see pool.log in %s",
              client->home);
    return false;
}

void client_abandon(Client *client)
{
    buf_clear(&client->unanswered);
    buf_clear(&client->batch);
    client->too_large = false;
    client->batch_jobs = client->submitted_jobs = 0;
    client->token++;
}

static bool call_starting(Client *client, Request request, StartWhen start, Error *err)
{
    size_t submission_bytes = client->unanswered.len;
    client->reply = (Reply){0};
    send_request(client, request);
    bool answered = receive_reply(client, start, err);
    if (request.kind != REQUEST_RESERVE)
        client_abandon(client);
    else
        client->unanswered.len = client->too_large ? 0 : submission_bytes;
    const Reply *reply = &client->reply;
    if (answered && reply->error.len)
        error_set(err, NO_ORIGIN, reply->number == REPLY_TRY_LATER ? EAGAIN : 0, STR_FMT,
                  STR_ARG(reply->error));
    return answered && reply->error.len == 0;
}

static bool call(Client *client, Request request, Error *err)
{
    return call_starting(client, request, client->start, err);
}

/* The next request starts another service, which has our config: so that must be the pool's. */
static bool replace_confined_service(Client *client, Error *err)
{
    if (client->start != START_ALWAYS || !service_is_too_confined(client->channel.fd))
        return true;
    AUTO_ARENA Arena arena = {0};
    if (!client_slots(client, err))
        return false;
    if (str_equal(client->reply.config, str_from(config_identity(&arena))) &&
        service_is_too_confined(client->channel.fd))
        service_retire(client->channel.fd);
    return true;
}

bool client_reserve(Client *client, int32_t count, int32_t *first_cluster, Error *err)
{
    if (!replace_confined_service(client, err) ||
        !call(client, (Request){.kind = REQUEST_RESERVE, .count = count}, err))
        return false;
    *first_cluster = (int32_t)client->reply.number;
    return true;
}

static void send_batch(Client *client)
{
    if (client->batch_jobs)
        send_request(client, (Request){.kind = REQUEST_JOBS, .text = buf_str(&client->batch)});
    buf_clear(&client->batch);
    client->batch_jobs = 0;
}

void client_add_cluster(Client *client, int32_t cluster, Str ad)
{
    send_batch(client);
    send_request(client, (Request){.kind = REQUEST_CLUSTER, .cluster = cluster, .text = ad});
}

void client_add_job(Client *client, Str delta)
{
    wire_put_str(&client->batch, delta);
    client->submitted_jobs++;
    if (++client->batch_jobs == BATCH_JOBS || client->batch.len >= BATCH_BYTES)
        send_batch(client);
}

void client_flush(Client *client)
{
    channel_flush(&client->channel);
}

bool client_commit(Client *client, bool must_be_runnable, Error *err)
{
    send_batch(client);
    Request request = {
        .kind = REQUEST_COMMIT, .count = client->submitted_jobs, .flag = must_be_runnable};
    return call(client, request, err);
}

bool client_change(Client *client, const Change *change, Error *err)
{
    return call(client, (Request){.kind = REQUEST_CHANGE, .change = *change}, err);
}

bool client_reconfig(Client *client, Error *err)
{
    return call(client, (Request){.kind = REQUEST_RECONFIG}, err);
}

bool client_off(Client *client, bool fast, Error *err)
{
    Request request = {.kind = REQUEST_OFF, .flag = fast};
    if (!call_starting(client, request, START_AFTER_CRASH, err))
        return err->code == ESRCH;

    /* The service keeps this socket open until it exits. */
    for (char byte; TEMP_FAILURE_RETRY(read(client->channel.fd, &byte, 1)) > 0;)
        continue;
    return true;
}

bool client_slots(Client *client, Error *err)
{
    return call(client, (Request){.kind = REQUEST_SLOTS}, err);
}

bool client_await(Client *client, int32_t first_cluster, int32_t last_cluster, int timeout_ms,
                  bool *at_rest, Error *err)
{
    Request request = {.kind = REQUEST_AWAIT,
                       .cluster = first_cluster,
                       .count = last_cluster - first_cluster + 1,
                       .timeout_ms = timeout_ms};

    /* Waiting must not undo an `off`. */
    if (!call_starting(client, request, START_AFTER_CRASH, err))
        return false;
    *at_rest = client->reply.number;
    return true;
}
