#include "macro/text.h"

#include "base/utf8.h"

const MacroPiece *macro_text_piece(const MacroText *text, size_t offset)
{
    if (text->pieces.count == 0)
        return NULL;
    size_t low = 0, high = text->pieces.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (text->pieces.items[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return &text->pieces.items[low];
}

static MacroPlace place_in_piece(const MacroPiece *piece, size_t offset)
{
    MacroPlace place = piece->place;
    if (!piece->computed && offset > piece->start)
        place.offset += (uint32_t)(offset - piece->start);
    return place;
}

MacroPlace macro_text_place(const MacroText *text, size_t offset)
{
    const MacroPiece *piece = macro_text_piece(text, offset);
    return piece ? place_in_piece(piece, MIN(offset, text->text.len)) : (MacroPlace){0};
}

MacroText macro_text_slice(Arena *arena, const MacroText *text, size_t from, size_t to)
{
    MacroText slice = {.text = str_slice(text->text, from, to)};
    const MacroPiece *first = macro_text_piece(text, from);
    if (!first)
        return slice;
    size_t count = to > from ? (size_t)(macro_text_piece(text, to - 1) - first) + 1 : 1;
    MacroPiece *pieces = arena_copy(arena, first, count * sizeof *first);
    pieces[0].place = place_in_piece(first, from);
    pieces[0].start = 0;
    for (size_t i = 1; i < count; i++)
        pieces[i].start -= (uint32_t)from;
    slice.pieces.items = pieces;
    slice.pieces.count = slice.pieces.capacity = count;
    return slice;
}

MacroPlace macro_place_written(MacroPlace place)
{
    while (place.source && place.source->kind == SOURCE_TEMPLATE)
        place = place.source->parent;
    return place;
}

Str macro_place_line(MacroPlace place)
{
    if (!place.source)
        return STR("");
    Str text = place.source->text;
    size_t start = MIN(place.offset, text.len);
    while (start > 0 && text.ptr[start - 1] != '\n')
        start--;
    Str rest = start ? str_skip(text, start) : str_skip_bom(text);
    Str line = rest;
    str_next_line(&rest, &line);
    return line;
}

Origin macro_place_origin(MacroPlace place)
{
    place = macro_place_written(place);
    if (!place.source)
        return NO_ORIGIN;
    if (place.line == 0)
        return (Origin){.file = place.source->name};
    Str line = macro_place_line(place);
    Str before = str_slice(line, 0, (size_t)(place.source->text.ptr + place.offset - line.ptr));
    return (Origin){place.source->name, place.line, (int)utf8_length(before) + 1};
}
