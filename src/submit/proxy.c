#include "submit/proxy.h"

#include "base/buf.h"

#include <time.h>

#define BEGIN_CERTIFICATE "-----BEGIN CERTIFICATE-----"

enum { TAG_VERSION = 0xA0, TAG_UTC_TIME = 0x17, LONG_LENGTH = 0x80, MOST_LENGTH_BYTES = 3 };

/* Up to the line that ends the block. */
static void decode_base64(Buf *out, Str text)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    for (size_t at = 0; at < text.len && text.ptr[at] != '-'; at++) {
        const char *letter = memchr(letters, text.ptr[at], sizeof letters - 1);
        if (!letter)
            continue;
        bits = (bits << 6 | (unsigned)(letter - letters)) & 0xFFFF;
        count += 6;
        if (count >= 8) {
            count -= 8;
            buf_add_char(out, (char)(bits >> count));
        }
    }
}

/* Takes a DER element: a tag, a length, and that many bytes. Both are empty if it is cut short. */
static Str take_element(Str *rest, int *tag)
{
    const unsigned char *bytes = (const unsigned char *)rest->ptr;
    Str whole = *rest;
    *rest = STR("");
    *tag = 0;
    if (whole.len < 2)
        return STR("");
    size_t extra = bytes[1] & LONG_LENGTH ? bytes[1] - LONG_LENGTH : 0, start = 2 + extra;
    if (extra > MOST_LENGTH_BYTES || start > whole.len)
        return STR("");
    size_t length = extra ? 0 : bytes[1];
    for (size_t at = 2; at < start; at++)
        length = length << 8 | bytes[at];
    if (length > whole.len - start)
        return STR("");
    *tag = bytes[0];
    *rest = str_skip(whole, start + length);
    return str_slice(whole, start, start + length);
}

/* RFC 5280: {{[version], serial, signature, issuer, {notBefore, notAfter}, ...}, ...} */
static bool read_not_after(Str der, int64_t *epoch_s)
{
    int tag;
    Str certificate = take_element(&der, &tag), fields = take_element(&certificate, &tag);
    take_element(&fields, &tag);
    for (int left = tag == TAG_VERSION ? 3 : 2; left > 0; left--)
        take_element(&fields, &tag);
    Str validity = take_element(&fields, &tag);
    take_element(&validity, &tag);
    Str date = take_element(&validity, &tag);

    AUTO_BUF Buf text = {0};
    if (tag == TAG_UTC_TIME && date.len)
        buf_add_cstr(&text, date.ptr[0] < '5' ? "20" : "19");
    buf_add(&text, date);
    struct tm parts = {0};
    if (!strptime(buf_cstr(&text), "%Y%m%d%H%M%SZ", &parts))
        return false;
    *epoch_s = timegm(&parts);
    return true;
}

bool proxy_read_expiry(Str pem, int64_t *epoch_s)
{
    if (str_find(pem, STR("PRIVATE KEY-----")) < 0)
        return false;
    *epoch_s = INT64_MAX;
    for (ptrdiff_t start; (start = str_find(pem, STR(BEGIN_CERTIFICATE))) >= 0;) {
        pem = str_skip(pem, (size_t)start + strlen(BEGIN_CERTIFICATE));
        AUTO_BUF Buf der = {0};
        decode_base64(&der, pem);
        int64_t end_s;
        if (!read_not_after(buf_str(&der), &end_s))
            return false;
        *epoch_s = MIN(*epoch_s, end_s);
    }
    return *epoch_s != INT64_MAX;
}
