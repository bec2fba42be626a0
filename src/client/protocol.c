#include "client/protocol.h"

#include "base/wire.h"

enum { PROTOCOL_VERSION = 1 };

static bool check_version(WireReader *reader, Error *err)
{
    return wire_get_int(reader) == PROTOCOL_VERSION ||
           fail(err, "the pool's service and this command are different versions of plimsoll; "
                     "send the service SIGTERM, or wait for it to exit when it is idle");
}

static bool check_whole(const WireReader *reader, Error *err)
{
    return (!reader->broken && reader->rest.len == 0) || fail(err, "a message is malformed");
}

/* The last string of a message, which is left out if it is empty. */
static void put_tail(Buf *out, Str text)
{
    if (text.len)
        wire_put_str(out, text);
}

static Str get_tail(WireReader *reader)
{
    return reader->rest.len ? wire_get_str(reader) : STR("");
}

static void encode_change(Buf *out, const Change *change)
{
    wire_put_int(out, change->kind);
    wire_put_int(out, change->only.cluster);
    wire_put_int(out, change->only.proc);
    wire_put_str(out, change->constraint);
    wire_put_str(out, change->reason);
    wire_put_int(out, change->subcode);
    wire_put_int(out, change->fast);
    wire_put_int(out, change->raise);
    wire_put_int(out, change->amount);
    wire_put_str(out, change->edits);
    put_tail(out, change->ids);
}

static void decode_change(WireReader *reader, Change *change)
{
    change->kind = (ChangeKind)wire_get_bounded(reader, CHANGE_HOLD, CHANGE_CONTINUE);
    change->only.cluster = (int32_t)wire_get_bounded(reader, 0, INT32_MAX);
    change->only.proc = (int32_t)wire_get_bounded(reader, ANY_PROC, INT32_MAX);
    change->constraint = wire_get_str(reader);
    change->reason = wire_get_str(reader);
    change->subcode = (int)wire_get_bounded(reader, INT32_MIN, INT32_MAX);
    change->fast = wire_get_int(reader);
    change->raise = (RaiseKind)wire_get_bounded(reader, RAISE_NONE, RAISE_AUTO);
    change->amount = wire_get_bounded(reader, 0, TIB);
    change->edits = wire_get_str(reader);
    change->ids = get_tail(reader);
}

void request_encode(Buf *out, const Request *request)
{
    wire_put_int(out, PROTOCOL_VERSION);
    wire_put_int(out, request->kind);
    wire_put_int(out, request->token);
    wire_put_int(out, request->cluster);
    wire_put_int(out, request->count);
    wire_put_int(out, request->timeout_ms);
    wire_put_int(out, request->flag);
    wire_put_str(out, request->text);
    if (request->kind == REQUEST_CHANGE)
        encode_change(out, &request->change);
}

bool request_decode(Str frame, Request *request, Error *err)
{
    WireReader reader = {.rest = frame};
    *request = (Request){0};
    if (!check_version(&reader, err))
        return false;
    request->kind = (RequestKind)wire_get_bounded(&reader, REQUEST_RESERVE, REQUEST_AWAIT);
    request->token = wire_get_int(&reader);
    request->cluster = (int32_t)wire_get_bounded(&reader, 0, INT32_MAX);
    request->count = (int32_t)wire_get_bounded(&reader, 0, INT32_MAX - request->cluster);
    request->timeout_ms = (int)wire_get_bounded(&reader, 0, INT32_MAX);
    request->flag = wire_get_int(&reader);
    request->text = wire_get_str(&reader);
    if (request->kind == REQUEST_CHANGE)
        decode_change(&reader, &request->change);
    return check_whole(&reader, err);
}

void reply_encode(Buf *out, const Reply *reply)
{
    wire_put_int(out, PROTOCOL_VERSION);
    wire_put_str(out, reply->error);
    wire_put_str(out, reply->text);
    wire_put_str(out, reply->config);
    wire_put_int(out, reply->number);
    wire_put_int(out, reply->matched);
    wire_put_int(out, reply->changed);
    put_tail(out, reply->outcomes);
}

bool reply_decode(Str frame, Reply *reply, Error *err)
{
    WireReader reader = {.rest = frame};
    *reply = (Reply){0};
    if (!check_version(&reader, err))
        return false;
    reply->error = wire_get_str(&reader);
    reply->text = wire_get_str(&reader);
    reply->config = wire_get_str(&reader);
    reply->number = wire_get_int(&reader);
    reply->matched = wire_get_int(&reader);
    reply->changed = wire_get_int(&reader);
    reply->outcomes = get_tail(&reader);
    return check_whole(&reader, err);
}
