#include "api/cli/compare/outputs.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/arithmetic.h"
#include "scheduler/report/document.h"

enum { QUOTED_BEFORE = 20, LONGEST_QUOTED = 60 };

/* Takes the next line that counts off `rest`. False if there is none. */
static bool take_line(const struct yoke_likeness *likeness, struct yoke_slice *rest, size_t *number,
                      struct yoke_slice *out_line) {
    while (rest->size) {
        size_t size = strcspn(rest->data, "\n");
        *out_line = (struct yoke_slice){rest->data, size};
        size += size < rest->size;
        *rest = (struct yoke_slice){rest->data + size, rest->size - size};
        ++*number;
        regmatch_t extent = {0, (regoff_t)out_line->size};
        if (!likeness->ignores_lines || regexec(&likeness->ignored, out_line->data, 1, &extent, REG_STARTEND))
            return true;
    }
    *out_line = *rest;
    return false;
}

/* The end of the decimal number that starts at `at`, or else `at`. Digits inside a word, as in a hash, are no
 * number. */
static const char *skip_number(const char *line, const char *at, double *out_value) {
    char *end = (char *)at;
    if (strchr("+-.0123456789", *at) && (at == line || !isalnum((unsigned char)at[-1])))
        *out_value = strtod(at, &end);
    return isalnum((unsigned char)*end) || memchr(at, 'x', (size_t)(end - at)) ? at : end;
}

/* If not, both are left at the difference. With a tolerance, columns may also be padded differently. */
static bool are_alike(double tolerance, struct yoke_slice lines[2], const char *at[2]) {
    const char *ends[2] = {lines[0].data + lines[0].size, lines[1].data + lines[1].size};
    while (at[0] < ends[0] && at[1] < ends[1]) {
        double values[2] = {0};
        const char *next[2] = {at[0], at[1]};
        for (int i = 0; tolerance > 0 && i < 2; i++) {
            at[i] += strspn(at[i], " \t");
            next[i] = at[i] < ends[i] ? skip_number(lines[i].data, at[i], &values[i]) : at[i];
        }
        if (next[0] > at[0] && next[1] > at[1] && isfinite(values[0]) && isfinite(values[1])) {
            if (fabs(values[0] - values[1]) > tolerance * fmax(fabs(values[0]), fabs(values[1])))
                return false;
            memcpy((void *)at, (void *)next, sizeof next);
        } else if (at[0] < ends[0] && at[1] < ends[1] && *at[0] == *at[1]) {
            at[0]++;
            at[1]++;
        } else {
            break;
        }
    }
    return at[0] == ends[0] && at[1] == ends[1];
}

static json_t *quote(struct yoke_slice line, const char *at, bool exists) {
    size_t skipped = (size_t)(at - line.data) - yoke_min((size_t)(at - line.data), QUOTED_BEFORE);
    json_t *text = yoke_json_text(
        (struct yoke_slice){line.data + skipped, yoke_min(line.size - skipped, LONGEST_QUOTED)});
    json_t *quoted = exists ? json_sprintf("'%s%s'", skipped ? "..." : "", json_string_value(text))
                            : json_string("nothing");
    json_decref(text);
    return quoted;
}

static json_t *compare_lines(const struct yoke_likeness *likeness, struct yoke_slice rests[2]) {
    size_t numbers[2] = {0};
    for (;;) {
        struct yoke_slice lines[2];
        bool exist[2];
        for (int i = 0; i < 2; i++)
            exist[i] = take_line(likeness, &rests[i], &numbers[i], &lines[i]);
        const char *at[2] = {lines[0].data, lines[1].data};
        if (!exist[0] && !exist[1])
            return NULL;
        if (exist[0] && exist[1] && are_alike(likeness->tolerance, lines, at))
            continue;
        json_t *expected = quote(lines[0], at[0], exist[0]);
        json_t *got = quote(lines[1], at[1], exist[1]);
        json_t *text = json_sprintf("line %zu has %s in place of %s", numbers[1] + !exist[1],
                                    json_string_value(got), json_string_value(expected));
        json_decref(expected);
        json_decref(got);
        return text;
    }
}

json_t *yoke_first_difference(const struct yoke_likeness *likeness, struct yoke_slice expected,
                              struct yoke_slice got) {
    struct yoke_slice both[2] = {expected, got};
    for (int i = 0; i < 2; i++)
        both[i].data = both[i].size ? both[i].data : "";
    if (strlen(both[0].data) == expected.size && strlen(both[1].data) == got.size)
        return compare_lines(likeness, both);
    size_t same = 0;
    while (same < yoke_min(expected.size, got.size) && both[0].data[same] == both[1].data[same])
        same++;
    return same == yoke_max(expected.size, got.size) ? NULL
                                                     : json_sprintf("it differs from byte %zu on", same);
}
