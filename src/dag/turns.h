/* Nodes that wait their turn: the highest priority goes first, and then the lowest ticket. */
#pragma once

#include "dag/dag.h"

typedef struct {
    int priority;
    NodeId node;
    int64_t ticket;
} Turn;

/* A binary heap, on the heap. Zeroed, it is empty. */
typedef VEC(Turn) Turns;

void turns_add(Turns *turns, Turn turn);
bool turns_take(Turns *turns, Turn *turn);
