/* Nodes that wait their turn: the highest priority goes first, and then the lowest ticket. */
#pragma once

#include "dag/dag.h"

typedef struct {
    int priority;
    NodeId node;
    int64_t ticket;
} HeapEntry;

/* A binary heap, on the heap. Zeroed, it is empty. */
typedef VEC(HeapEntry) NodeHeap;

void node_heap_add(NodeHeap *heap, HeapEntry entry);
bool node_heap_take(NodeHeap *heap, HeapEntry *entry);
