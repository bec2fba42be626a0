#include "check/model/resemble.h"

#include "base/alloc.h"
#include "base/suggest.h"

enum { LONGEST_NAME = 64, MAX_WORDS = 8, SHORTEST_STEM = 3, RECALL_DISTANCE = 3 };

/* A name without its underscores, and where each of its words starts. */
typedef struct {
    char letters[LONGEST_NAME];
    size_t length;
    size_t starts[MAX_WORDS + 1];
    size_t count;
} Words;

static Words split_words(Str name)
{
    Words words = {0};
    for (size_t i = 0; i < name.len; i++) {
        char c = name.ptr[i], before = (char)(i ? name.ptr[i - 1] : '_');
        bool hump = c != ascii_lower(c) && before != ascii_upper(before);
        if (c == '_')
            continue;
        if ((before == '_' || hump) && words.count < MAX_WORDS)
            words.starts[words.count++] = words.length;
        words.letters[words.length++] = ascii_lower(c);
    }
    words.starts[words.count] = words.length;
    return words;
}

static Str letters_of(const Words *words)
{
    return (Str){words->letters, words->length};
}

static Str word_at(const Words *words, size_t index)
{
    return str_slice(letters_of(words), words->starts[index], words->starts[index + 1]);
}

static bool share_stem(Str a, Str b)
{
    size_t length = MIN(a.len, b.len);
    return str_equal(a, b) || (length >= SHORTEST_STEM && memcmp(a.ptr, b.ptr, length) == 0);
}

static bool has_same_words(const Words *typed, const Words *known)
{
    if (typed->count != known->count || known->count < 2)
        return false;
    unsigned matched = 0;
    for (size_t i = 0; i < typed->count; i++)
        for (size_t j = 0; j < known->count; j++)
            if (!(matched >> j & 1) && share_stem(word_at(typed, i), word_at(known, j))) {
                matched |= 1U << j;
                break;
            }
    return matched == (1U << known->count) - 1;
}

static bool lacks_one_word(const Words *typed, const Words *known)
{
    Str letters = letters_of(typed);
    for (size_t i = 0; known->count >= 3 && i < known->count; i++) {
        size_t from = known->starts[i], to = known->starts[i + 1];
        if (letters.len + to - from == known->length &&
            str_starts_with(letters, str_slice(letters_of(known), 0, from)) &&
            str_ends_with(letters, str_skip(letters_of(known), to)))
            return true;
    }
    return false;
}

/* Short names differ by a letter or two without being related, and so do numbered ones. */
static int slip_distance(Str typed, Str known)
{
    size_t allowed = known.len < 6 ? 0 : known.len < 9 ? 1 : 2;
    if (typed.len == 0 || typed.len > known.len + allowed || known.len > typed.len + allowed ||
        ascii_is_digit(typed.ptr[typed.len - 1]))
        return -1;
    int distance = edit_distance(typed, known);
    return distance <= (int)allowed ? distance : -1;
}

uint32_t letter_set(Str name)
{
    uint32_t letters = 0;
    for (size_t i = 0; i < name.len; i++)
        letters |= 1U << (name.ptr[i] & 31);
    return letters & ~(1U << ('_' & 31));
}

/* Names that resemble each other share most of their letters, which is quick to see. */
static bool may_resemble(Resemblance *resemblance, Str known, Likeness likeness)
{
    enum { MOST_SLIP_LENGTH = 5, MOST_RECALL_LENGTH = 12 };
    Str typed = resemblance->typed;
    size_t longer = MAX(typed.len, known.len), change = longer - MIN(typed.len, known.len);
    if (known.len == 0 || longer > LONGEST_NAME ||
        change > (likeness == LIKENESS_SLIP ? MOST_SLIP_LENGTH : MOST_RECALL_LENGTH))
        return false;
    if (!resemblance->letters)
        resemblance->letters = letter_set(typed);
    uint32_t letters = letter_set(known);
    bool shares_an_end = typed.len && (ascii_lower(typed.ptr[0]) == ascii_lower(known.ptr[0]) ||
                                       ascii_lower(typed.ptr[typed.len - 1]) ==
                                           ascii_lower(known.ptr[known.len - 1]));
    /* A missing word loses letters and adds none. */
    return letters_are_near(resemblance->letters, letters) ||
           (shares_an_end && (resemblance->letters & ~letters) == 0);
}

void resemblance_offer(Resemblance *resemblance, Str known, Likeness likeness)
{
    Str typed = resemblance->typed;
    if (!may_resemble(resemblance, known, likeness) || str_equal_nocase(typed, known))
        return;
    Words typed_words = split_words(typed), known_words = split_words(known);
    int distance = slip_distance(letters_of(&typed_words), letters_of(&known_words));
    if (distance < 0 && likeness == LIKENESS_RECALL &&
        (has_same_words(&typed_words, &known_words) || lacks_one_word(&typed_words, &known_words)))
        distance = RECALL_DISTANCE;
    if (distance >= 0 && (!resemblance->best.len || distance < resemblance->distance)) {
        resemblance->best = known;
        resemblance->distance = distance;
    }
}
