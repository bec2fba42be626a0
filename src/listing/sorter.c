#include "listing/sorter.h"

#include <endian.h>

enum { KEY_NUMBER = 1, KEY_STRING, KEY_OTHER };

static void add_big_endian(Buf *key, uint64_t number)
{
    number = htobe64(number);
    buf_add(key, (Str){(const char *)&number, sizeof number});
}

/* The bits of a double order as its magnitude does, so those of a negative one are inverted. */
static void add_number(Buf *key, double number)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    add_big_endian(key, bits & sign ? ~bits : bits | sign);
}

/* A run of digits becomes a '0', its length and itself, so that a longer run is greater. */
static void add_natural(Buf *key, const char *text)
{
    while (*text) {
        if (!ascii_is_digit(*text)) {
            buf_add_char(key, ascii_lower(*text++));
            continue;
        }
        text += strspn(text, "0");
        size_t digits = strspn(text, "0123456789");
        buf_add_char(key, '0');
        buf_add_char(key, (char)MIN(digits, INT8_MAX));
        buf_add(key, (Str){text, digits});
        text += digits;
    }
    buf_add_char(key, '\0');
}

void sort_key_add(Buf *key, Value value, bool descending)
{
    size_t start = key->len;
    double number;
    if (value_to_real(value, &number)) {
        buf_add_char(key, KEY_NUMBER);
        add_number(key, number);
    } else if (value.type == VALUE_STRING) {
        buf_add_char(key, KEY_STRING);
        add_natural(key, value.string.ptr);
    } else {
        buf_add_char(key, KEY_OTHER);
    }
    for (size_t i = start; descending && i < key->len; i++)
        key->ptr[i] = (char)~key->ptr[i];
}

static int compare_rows(const void *left, const void *right)
{
    const SortedRow *a = left, *b = right;
    return str_compare((Str){a->bytes, a->key_len}, (Str){b->bytes, b->key_len});
}

void sorter_add(Sorter *sorter, Str key, Str text)
{
    /* The row's number ends its key, since qsort need not be stable. */
    uint32_t number = htobe32((uint32_t)sorter->rows.count);
    char *bytes = arena_alloc(&sorter->arena, key.len + sizeof number + text.len);
    memcpy(mempcpy(mempcpy(bytes, key.ptr, key.len), &number, sizeof number), text.ptr, text.len);

    SortedRow row = {bytes, (uint32_t)(key.len + sizeof number), (uint32_t)text.len};
    if (sorter->rows.count && compare_rows(&VEC_LAST(&sorter->rows), &row) > 0)
        sorter->out_of_order = true;
    VEC_PUSH(&sorter->rows, row);
}

void sorter_sort(Sorter *sorter)
{
    if (sorter->out_of_order)
        VEC_SORT(&sorter->rows, compare_rows);
}

void sorter_free(Sorter *sorter)
{
    arena_free(&sorter->arena);
    VEC_FREE(&sorter->rows);
    *sorter = (Sorter){0};
}
