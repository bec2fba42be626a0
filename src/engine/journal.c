#include "engine/journal.h"

#include "engine/codec.h"

#include <endian.h>

typedef struct {
    uint32_t length, checksum; /* little-endian */
} RecordHead;

/* FNV-1a over words of eight bytes. It is not 0 for no bytes, so a zeroed tail is no record. */
static uint32_t checksum(Str bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < bytes.len; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes.ptr + at, MIN(sizeof word, bytes.len - at));
        hash = (hash ^ le64toh(word)) * 0x100000001b3;
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}

static size_t record_begin(Buf *out)
{
    buf_add_repeated(out, 0, sizeof(RecordHead));
    return out->len;
}

static void record_end(Buf *out, size_t start)
{
    Str body = str_skip(buf_str(out), start);
    RecordHead head = {htole32((uint32_t)body.len), htole32(checksum(body))};
    memcpy(out->ptr + start - sizeof head, &head, sizeof head);
}

static bool record_take(Str *rest, WireReader *body)
{
    RecordHead head;
    if (rest->len < sizeof head)
        return false;
    memcpy(&head, rest->ptr, sizeof head);
    size_t end = sizeof head + le32toh(head.length);
    *body = (WireReader){.rest = str_slice(*rest, sizeof head, end)};
    if (end > rest->len || checksum(body->rest) != le32toh(head.checksum))
        return false;
    *rest = str_skip(*rest, end);
    return true;
}

void journal_put_header(Buf *out)
{
    size_t start = record_begin(out);
    wire_put_int(out, ENGINE_FORMAT_VERSION);
    record_end(out, start);
}

void journal_put(Buf *out, const JournalEntry *entry)
{
    size_t start = record_begin(out);
    wire_put_int(out, entry->serial);
    report_put(out, &entry->report);
    record_end(out, start);
}

bool journal_take_header(Str *rest, Error *err)
{
    WireReader body;
    return !record_take(rest, &body) || wire_get_int(&body) == ENGINE_FORMAT_VERSION ||
           fail(err, "it was written by another version of plimsoll");
}

bool journal_take(Str *rest, JournalEntry *entry)
{
    WireReader body;
    if (!record_take(rest, &body))
        return false;
    entry->serial = wire_get_int(&body);
    entry->report = report_get(&body);
    return !body.broken;
}
