#include "place/waiting.h"

static bool precedes(const Shape *one, const Shape *other)
{
    const Applicant *a = &one->first, *b = &other->first;
    if (a->is_unslotted != b->is_unslotted)
        return a->is_unslotted;
    if (a->is_favoured != b->is_favoured)
        return a->is_favoured;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->id.cluster != b->id.cluster)
        return a->id.cluster < b->id.cluster;
    /* A job that has changed its shape is the first of two, until the old one is put again. */
    return a->id.proc != b->id.proc ? a->id.proc < b->id.proc : one->rank < other->rank;
}

int64_t applicant_limit_mib(const Applicant *applicant, const Node *node)
{
    return (applicant->terms == TERMS_AUTO ? &node->total : &applicant->need)->of[RESOURCE_MEMORY];
}

Amounts applicant_least(const Applicant *applicant)
{
    Amounts least = applicant->need;
    if (applicant->terms != TERMS_RESERVED)
        least.of[RESOURCE_MEMORY] = 1;
    return least;
}

static void lower_least(Shape *shape, const Shape *child)
{
    for (int i = 0; child && i < MAX_RESOURCES; i++)
        shape->least.of[i] = MIN(shape->least.of[i], child->least.of[i]);
}

static Shape *summed_up(Shape *shape)
{
    shape->least = applicant_least(&shape->first);
    lower_least(shape, shape->before);
    lower_least(shape, shape->after);
    return shape;
}

/* All of `early` precedes all of `late`. */
static Shape *join(Shape *early, Shape *late)
{
    if (!early || !late)
        return early ? early : late;
    if (early->rank > late->rank) {
        early->after = join(early->after, late);
        return summed_up(early);
    }
    late->before = join(early, late->before);
    return summed_up(late);
}

/* Into the shapes before `at` and those after it. */
static void split(Shape *tree, const Shape *at, Shape **early, Shape **late)
{
    if (!tree) {
        *early = *late = NULL;
    } else if (precedes(tree, at)) {
        split(tree->after, at, &tree->after, late);
        *early = summed_up(tree);
    } else {
        split(tree->before, at, early, &tree->before);
        *late = summed_up(tree);
    }
}

static Shape *with(Shape *tree, Shape *shape)
{
    if (!tree || shape->rank > tree->rank) {
        split(tree, shape, &shape->before, &shape->after);
        return summed_up(shape);
    }
    Shape **side = precedes(shape, tree) ? &tree->before : &tree->after;
    *side = with(*side, shape);
    return summed_up(tree);
}

static Shape *without(Shape *tree, const Shape *shape)
{
    if (tree == shape)
        return join(tree->before, tree->after);
    Shape **side = precedes(shape, tree) ? &tree->before : &tree->after;
    *side = without(*side, shape);
    return summed_up(tree);
}

void waiting_remove(Waiting *waiting, Shape *shape)
{
    if (shape->is_listed)
        waiting->root = without(waiting->root, shape);
    shape->is_listed = false;
}

void waiting_put(Waiting *waiting, Shape *shape, const Applicant *first)
{
    waiting_remove(waiting, shape);
    if (!job_id_equal(first->id, shape->first.id))
        shape->overtakes = 0;
    waiting->puts++;
    shape->first = *first;
    shape->rank = str_hash((Str){(const char *)&waiting->puts, sizeof waiting->puts});
    shape->is_listed = true;
    waiting->root = with(waiting->root, shape);
}

Shape *waiting_first(const Waiting *waiting)
{
    Shape *shape = waiting->root;
    while (shape && shape->before)
        shape = shape->before;
    return shape;
}

static Shape *find_fitting(Shape *tree, const Shape *previous, const Amounts *room)
{
    for (; tree && amounts_fit(&tree->least, room); tree = tree->after) {
        if (!precedes(previous, tree))
            continue;
        Shape *found = find_fitting(tree->before, previous, room);
        if (found)
            return found;
        Amounts least = applicant_least(&tree->first);
        if (amounts_fit(&least, room))
            return tree;
    }
    return NULL;
}

Shape *waiting_next_fitting(const Waiting *waiting, const Shape *previous, const Amounts *room)
{
    return find_fitting(waiting->root, previous, room);
}
