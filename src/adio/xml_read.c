#include "adio/xml.h"

#include "classad/lexer.h"
#include "classad/times.h"

#include <expat.h>

/* An element that is open. */
typedef struct {
    Ad *ad;           /* if it is a <c> */
    const Name *name; /* if it is an <a> */
    bool truth;       /* if it is a <b> */
    VEC(const Expr *) items;
} Element;

typedef struct {
    Arena *arena;
    XML_Parser parser;
    VEC(Element) open;
    Buf text; /* since the last tag */
    Ad *ad;
    bool too_deep;
} XmlReader;

static void open_element(void *context, const char *tag, const char **attributes)
{
    XmlReader *reader = context;
    Element element = {.ad = strcmp(tag, "c") == 0 ? ad_new(reader->arena, NULL) : NULL};
    for (; *attributes; attributes += 2) {
        if (strcmp(attributes[0], "n") == 0)
            element.name = name_intern(str_from(attributes[1]));
        else if (strcmp(attributes[0], "v") == 0)
            element.truth = ascii_lower(attributes[1][0]) == 't';
    }
    VEC_PUSH_IN(reader->arena, &reader->open, element);
    buf_clear(&reader->text);
    if (reader->open.count > EXPR_MAX_NESTING) {
        reader->too_deep = true;
        XML_StopParser(reader->parser, XML_FALSE);
    }
}

static void add_text(void *context, const char *text, int length)
{
    buf_add(&((XmlReader *)context)->text, (Str){text, (size_t)length});
}

static Value value_of(XmlReader *reader, const char *tag, const Element *element)
{
    Str text = buf_str(&reader->text);
    int64_t integer;
    if (strcmp(tag, "s") == 0)
        return value_string(string_unescape(reader->arena, text));
    if (strcmp(tag, "i") == 0 && str_to_int(text, &integer))
        return value_int(integer);
    if (strcmp(tag, "r") == 0)
        return value_real(strtod(buf_cstr(&reader->text), NULL));
    if (strcmp(tag, "b") == 0)
        return value_bool(element->truth);
    if (strcmp(tag, "at") == 0)
        return abstime_parse(text);
    if (strcmp(tag, "rt") == 0)
        return reltime_parse(text);
    if (element->ad)
        return (Value){.type = VALUE_AD, .ad = element->ad};
    return strcmp(tag, "un") == 0 ? UNDEFINED_VALUE : ERROR_VALUE;
}

static const Expr *expr_of(XmlReader *reader, const char *tag, const Element *element)
{
    if (strcmp(tag, "a") == 0 && element->items.count)
        return element->items.items[0];
    if (strcmp(tag, "l") == 0)
        return expr_list(reader->arena, element->items.items, element->items.count);
    if (strcmp(tag, "e") == 0)
        return expr_parse_or_error(reader->arena, buf_str(&reader->text), SYNTAX_NEW);
    return expr_from_value(reader->arena, value_of(reader, tag, element));
}

static void close_element(void *context, const char *tag)
{
    XmlReader *reader = context;
    Element element = reader->open.items[--reader->open.count];
    if (!reader->open.count) {
        reader->ad = element.ad;
        return;
    }
    Element *parent = &VEC_LAST(&reader->open);
    const Expr *expr = expr_of(reader, tag, &element);
    buf_clear(&reader->text);
    if (parent->ad && element.name)
        ad_put_expr(parent->ad, element.name, expr);
    else
        VEC_PUSH_IN(reader->arena, &parent->items, expr);
}

Ad *xml_read_ad(Arena *arena, Str text, Error *err)
{
    XmlReader reader = {.arena = arena, .parser = XML_ParserCreate("UTF-8")};
    if (!reader.parser)
        out_of_memory();
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, open_element, close_element);
    XML_SetCharacterDataHandler(reader.parser, add_text);
    bool parsed = XML_Parse(reader.parser, text.ptr, (int)text.len, XML_TRUE) == XML_STATUS_OK;
    Origin origin = {.line = parsed ? 0 : (int)XML_GetCurrentLineNumber(reader.parser)};
    if (reader.too_deep)
        fail_at(err, origin, "an ad is nested more than %d deep", EXPR_MAX_NESTING);
    else if (!parsed)
        fail_at(err, origin, "this is not XML: %s",
                XML_ErrorString(XML_GetErrorCode(reader.parser)));
    XML_ParserFree(reader.parser);
    buf_free(&reader.text);
    return parsed ? reader.ad : NULL;
}
