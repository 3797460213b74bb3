/* Whether runs of a program give the same output. */
#pragma once

#include <jansson.h>
#include <regex.h>

#include "core/base/bytes.h"

struct yoke_likeness {
    double tolerance; /* Numbers may differ by this part of the larger. */
    bool ignores_lines;
    regex_t ignored; /* Matches those. */
};

/* NULL if they are alike; otherwise a text about the first difference. A NUL follows each. Bytes that are not
 * text must be equal. */
json_t *yoke_first_difference(const struct yoke_likeness *likeness, struct yoke_slice expected,
                              struct yoke_slice got);
