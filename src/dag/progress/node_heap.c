#include "dag/progress/node_heap.h"

static bool goes_before(HeapEntry a, HeapEntry b)
{
    return a.priority != b.priority ? a.priority > b.priority : a.ticket < b.ticket;
}

void node_heap_add(NodeHeap *heap, HeapEntry entry)
{
    size_t at = heap->count;
    VEC_PUSH(heap, entry);
    for (; at && goes_before(entry, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = entry;
}

bool node_heap_take(NodeHeap *heap, HeapEntry *entry)
{
    if (!heap->count)
        return false;
    *entry = heap->items[0];
    HeapEntry last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && goes_before(heap->items[child + 1], heap->items[child]);
        if (!goes_before(heap->items[child], last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    return true;
}
