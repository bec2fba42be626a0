/* How a job holds its memory. The store keeps these numbers. */
#pragma once

typedef enum {
    TERMS_RESERVED = 0, /* the lease is the whole request, from start to end */
    TERMS_PACKED = 1,   /* the request is a ceiling, and the lease follows use */
    TERMS_AUTO = 2,     /* the same, with no ceiling but the node */
} Terms;

const char *terms_name(Terms terms);

/* TERMS_RESERVED for any that it does not know. */
Terms terms_of_name(const char *name);
