#include "adio/writer.h"

#include "adio/json.h"
#include "adio/xml.h"
#include "classad/lines.h"

static const struct {
    const char *opening, *separator, *closing;
} framing[] = {
    [AD_FORMAT_LONG] = {"", "", ""},
    [AD_FORMAT_JSON] = {"[\n", ",\n", "]\n"},
    [AD_FORMAT_JSON_LINES] = {"", "", ""},
    [AD_FORMAT_XML] =
        {"<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n", "",
         "</classads>\n"},
    [AD_FORMAT_NEW] = {"{\n", ",\n", "}\n"},
};

/*
 * Each name's place in the alphabet, by its id; 0 if it has not been written yet. The same names
 * come in ad after ad, so ranking them once makes sorting a matter of filling in an array.
 */
static VEC(uint32_t) ranks;
static VEC(const Name *) ranked;

/* Past this many names, ranking them all again for each new one would cost more than it saves. */
enum { MOST_RANKED = 1024 };

static int compare_names(const void *a, const void *b)
{
    return str_compare_nocase((*(const Name *const *)a)->text, (*(const Name *const *)b)->text);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_names(&((const AdEntry *)a)->attr->name, &((const AdEntry *)b)->attr->name);
}

/* False if there are too many names to rank. */
static bool rank_names(const AdEntries *entries)
{
    size_t known = ranked.count;
    VEC_EACH(entry, entries) {
        const Name *name = entry->attr->name;
        while (ranks.count <= name->id)
            VEC_PUSH(&ranks, 0);
        if (!ranks.items[name->id] && ranked.count < MOST_RANKED) {
            VEC_PUSH(&ranked, name);
            ranks.items[name->id] = 1;
        }
    }
    if (ranked.count == MOST_RANKED)
        return false;
    if (ranked.count > known) {
        VEC_SORT(&ranked, compare_names);
        for (size_t i = 0; i < ranked.count; i++)
            ranks.items[ranked.items[i]->id] = (uint32_t)i + 1;
    }
    return true;
}

/* Also drops repeats. */
static void sort_entries(AdEntries *entries)
{
    AdEntry places[MOST_RANKED];
    const AdEntry *sorted = entries->items;
    size_t count = entries->count;
    if (rank_names(entries)) {
        sorted = memset(places, 0, ranked.count * sizeof *places);
        count = ranked.count;
        VEC_EACH(entry, entries)
            places[ranks.items[entry->attr->name->id] - 1] = *entry;
    } else {
        VEC_SORT(entries, compare_entries);
    }
    entries->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (sorted[i].attr && (!entries->count || sorted[i].attr != VEC_LAST(entries).attr))
            VEC_PUSH(entries, sorted[i]);
    }
}

static AdEntries choose_entries(const AdWriter *writer, const Ad *ad)
{
    AdEntries entries = {0};
    for (size_t i = 0; i < writer->only_count; i++) {
        AdEntry entry;
        entry.attr = ad_find(ad, writer->only[i], &entry.owner);
        if (entry.attr)
            VEC_PUSH(&entries, entry);
    }
    if (!writer->only) {
        AD_EACH(each, ad)
        VEC_PUSH(&entries, (AdEntry){each.owner, each.attr});
    }
    sort_entries(&entries);
    return entries;
}

static void write_entries(const AdWriter *writer, Buf *out, const Ad *ad)
{
    AUTO_VEC AdEntries entries = choose_entries(writer, ad);
    switch (writer->format) {
    case AD_FORMAT_LONG:
        VEC_EACH(entry, &entries)
            line_print(out, entry->owner, entry->attr, SYNTAX_OLD);
        return;
    case AD_FORMAT_JSON:
    case AD_FORMAT_JSON_LINES:
        json_write_ad(out, &entries, writer->format == AD_FORMAT_JSON_LINES);
        break;
    case AD_FORMAT_XML:
        xml_write_ad(out, &entries);
        break;
    case AD_FORMAT_NEW:
        record_print(out, &entries, SYNTAX_NEW);
        break;
    }
    buf_add_char(out, '\n');
}

void ad_writer_begin(AdWriter *writer, Buf *out)
{
    buf_add_cstr(out, writer->written++ ? framing[writer->format].separator
                                        : framing[writer->format].opening);
}

void ad_writer_body(const AdWriter *writer, Buf *out, const Ad *ad)
{
    write_entries(writer, out, ad);
    if (writer->format == AD_FORMAT_LONG)
        buf_add_char(out, '\n');
}

void ad_writer_finish(AdWriter *writer, Buf *out)
{
    if (!writer->written)
        buf_add_cstr(out, framing[writer->format].opening);
    buf_add_cstr(out, framing[writer->format].closing);
}
