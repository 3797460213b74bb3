/* yoke-test-compile FILE OPTIONS TARGET FOLDER: writes each kernel's code into FOLDER, under its number.
 * The target "portable" gives its bitcode, and "hot " before a target its hot code.
 * "checked " before either compiles bounds tests in.
 * Notes and errors go to stdout. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/abi.h"
#include "compiler/client.h"

/* The next result of a job that must have succeeded. */
static struct yoke_slice take_result(struct yoke_reply *reply) {
    struct yoke_slice result = {0};
    if (reply->log.size)
        printf("%.*s\n", (int)reply->log.size, reply->log.data);
    reply->log.size = 0;
    if (reply->verdict != YOKE_VERDICT_DONE)
        exit(EXIT_FAILURE);
    yoke_take_field(&reply->results, &result);
    return result;
}

static void save(const char *folder, unsigned number, struct yoke_slice code) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%03u", folder, number);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(code.data, code.size, 1, file) != 1 || fclose(file) != 0)
        exit(EXIT_FAILURE);
}

int main(int count, char **words) {
    static struct yoke_bytes source;
    if (count != 5 || !yoke_bytes_append_file(&source, words[1]))
        return EXIT_FAILURE;
    static const struct yoke_settings uncached;
    yoke_compiler_init(&uncached);
    static struct yoke_reply compiled;
    static struct yoke_reply linked;
    yoke_compile(words[2], yoke_slice_of(&source), NULL, 0, &compiled);
    struct yoke_slice object = take_result(&compiled);
    bool is_checked = strncmp(words[3], "checked ", 8) == 0;
    words[3] += is_checked ? 8 : 0;
    yoke_link(YOKE_JOB_LINK, is_checked ? YOKE_CHECK_OPTION : "", &object, 1, &linked);
    take_result(&linked); /* The program-scope variables. */
    unsigned number = 0;
    for (struct yoke_slice facts; (facts = take_result(&linked)).data; number++) {
        struct yoke_slice code = take_result(&linked);
        if (is_checked)
            take_result(&linked); /* Their table. */
        struct yoke_reply generated = {0};
        if (strcmp(words[3], "portable") != 0) {
            /* For hot code, the group is 64 work-items in x. */
            static const struct yoke_known_word known[] = {
                {offsetof(struct yoke_launch_record, local_size), 64}};
            bool is_hot = strncmp(words[3], "hot ", 4) == 0;
            yoke_generate(
                &(struct yoke_generation){.target = words[3] + (is_hot ? 4 : 0),
                                          .variant = is_hot ? YOKE_VARIANT_HOT | YOKE_VARIANT_APART : 0,
                                          .facts = facts,
                                          .bitcode = code,
                                          .known = {(const char *)known, is_hot ? sizeof known : 0}},
                &generated);
            code = take_result(&generated);
        }
        save(words[4], number, code);
        yoke_reply_finish(&generated);
    }
    return EXIT_SUCCESS;
}
