/* The forms in which HTCondor's tools print ads. */
#pragma once

typedef enum {
    AD_FORMAT_LONG,       /* Name = value lines; a blank line or a *** banner ends each ad */
    AD_FORMAT_JSON,       /* a list of objects */
    AD_FORMAT_JSON_LINES, /* an object on each line */
    AD_FORMAT_XML,
    AD_FORMAT_NEW, /* a list of [Name = value; ...] */
} AdFormat;
