#include "listing/listing.h"

#include "listing/selection.h"

enum { WRITE_BYTES = 64 << 10 };

void listing_order_by(Listing *listing, const char *key)
{
    Error err;
    const Expr *expr = expr_parse(listing->layout.arena, str_from(key), &err);
    if (!expr)
        abort();
    VEC_PUSH_IN(listing->layout.arena, &listing->order, ((SortKey){expr}));
}

static void add_attribute(Listing *listing, const Name *name)
{
    VEC_EACH(known, &listing->attributes) {
        if (name_equal(*known, name))
            return;
    }
    VEC_PUSH_IN(listing->layout.arena, &listing->attributes, name);
}

void listing_add_attributes(Listing *listing, Str names)
{
    for (Str name; str_next_token(&names, ", \t\r\n", &name);)
        add_attribute(listing, name_intern(name));
}

static bool add_reference(const Expr *node, void *listing)
{
    if (node->kind == EXPR_ATTR)
        add_attribute(listing, node->name);
    return true;
}

void listing_add_column_attributes(Listing *listing)
{
    VEC_EACH(column, &listing->layout.columns)
        expr_walk(column->expr, add_reference, listing);
}

static void add_printable_lines(Buf *out, Str text)
{
    for (Str line; str_next_line(&text, &line);) {
        size_t start = out->len;
        buf_add(out, line);
        make_printable(out, start);
        buf_add_char(out, '\n');
    }
}

static void make_row(Listing *listing, const Ad *ad, Eval *eval)
{
    buf_clear(&listing->row);
    if (!listing->whole) {
        layout_measure(&listing->layout, &listing->row, eval);
        return;
    }
    listing->writer.format = listing->format;
    listing->writer.only = listing->attributes.items;
    listing->writer.only_count = listing->attributes.count;
    ad_writer_body(&listing->writer, &listing->row, ad);
    if (str_equal(buf_str(&listing->row), STR("\n")))
        buf_clear(&listing->row); /* an ad with nothing to show needs no blank line to end it */
}

static void write_row(Listing *listing, Str row)
{
    if (!listing->whole) {
        layout_write(&listing->layout, &listing->out, row);
    } else {
        ad_writer_begin(&listing->writer, &listing->out);
        if (listing->layout.printable)
            add_printable_lines(&listing->out, row);
        else
            buf_add(&listing->out, row);
    }
    if (listing->prompt || listing->out.len >= WRITE_BYTES)
        listing->write(&listing->out);
}

static void start_flowing(Listing *listing)
{
    if (listing->flowing)
        return;
    listing->flowing = listing->layout.begun = true;
    if (!listing->whole)
        layout_write_headings(&listing->layout, &listing->out);
    sorter_sort(&listing->waiting);
    VEC_EACH(row, &listing->waiting.rows)
        write_row(listing, sorted_row_text(row));
    sorter_free(&listing->waiting);
}

static bool must_wait(const Listing *listing)
{
    if (listing->flowing)
        return false;
    return listing->order.count || (!listing->whole && layout_is_elastic(&listing->layout) &&
                                    listing->waiting.rows.count < listing->measured_rows);
}

void listing_add(Listing *listing, const Ad *ad)
{
    if (!must_wait(listing))
        start_flowing(listing);
    Eval eval = {.arena = ad->arena, .my = ad};
    make_row(listing, ad, &eval);
    if (listing->flowing) {
        write_row(listing, buf_str(&listing->row));
        return;
    }
    buf_clear(&listing->key);
    VEC_EACH(key, &listing->order)
        sort_key_add(&listing->key, expr_eval(&eval, key->expr), key->descending);
    sorter_add(&listing->waiting, buf_str(&listing->key), buf_str(&listing->row));
}

void listing_finish(Listing *listing)
{
    start_flowing(listing);
    listing->writer.format = listing->format;
    bool bare = listing->bare_when_empty && !listing->writer.written;
    if (listing->whole && (!bare || listing->format == AD_FORMAT_XML))
        ad_writer_finish(&listing->writer, &listing->out);
}

void listing_close(Listing *listing)
{
    listing->write(&listing->out);
    sorter_free(&listing->waiting);
    buf_free(&listing->out);
    buf_free(&listing->key);
    buf_free(&listing->row);
}
