#include "adio/json_build.h"

#include "base/escape.h"

json_t *json_of_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    AUTO_BUF Buf mended = {0};
    escape_json(&mended, str_from(text));
    return json_loadb(mended.ptr, mended.len, JSON_DECODE_ANY, NULL);
}

static int add_bytes(const char *bytes, size_t count, void *out)
{
    buf_add(out, (Str){bytes, count});
    return 0;
}

void json_append(Buf *out, json_t *value)
{
    json_dump_callback(value, add_bytes, out,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
}
