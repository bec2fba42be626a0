#include "base/wire.h"

enum { MORE = 0x80, BITS = 7 };

void wire_put_int(Buf *out, int64_t value)
{
    uint64_t rest = value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
    for (; rest >= MORE; rest >>= BITS)
        buf_add_char(out, (char)(rest | MORE));
    buf_add_char(out, (char)rest);
}

void wire_put_str(Buf *out, Str text)
{
    wire_put_int(out, (int64_t)text.len);
    buf_add(out, text);
    buf_add_char(out, '\0');
}

static void give_up(WireReader *reader)
{
    *reader = (WireReader){.rest = STR(""), .broken = true};
}

int64_t wire_get_int(WireReader *reader)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < reader->rest.len && i * BITS < 64; i++) {
        unsigned char byte = (unsigned char)reader->rest.ptr[i];
        bits |= (uint64_t)(byte & ~MORE) << (i * BITS);
        if (byte < MORE) {
            reader->rest = str_skip(reader->rest, i + 1);
            return (int64_t)(bits & 1 ? ~(bits >> 1) : bits >> 1);
        }
    }
    give_up(reader);
    return 0;
}

int64_t wire_get_bounded(WireReader *reader, int64_t least, int64_t most)
{
    int64_t value = wire_get_int(reader);
    if (value >= least && value <= most)
        return value;
    give_up(reader);
    return least;
}

Str wire_get_str(WireReader *reader)
{
    int64_t length = wire_get_int(reader);
    if (length < 0 || (size_t)length >= reader->rest.len || reader->rest.ptr[length] != '\0') {
        give_up(reader);
        return STR("");
    }
    Str text = {reader->rest.ptr, (size_t)length};
    reader->rest = str_skip(reader->rest, text.len + 1);
    return text;
}
