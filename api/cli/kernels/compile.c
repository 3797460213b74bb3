/* `yoke compile`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/kernels/source.h"
#include "compiler/cache.h"
#include "core/base/arithmetic.h"
#include "core/base/file.h"

enum { KEY_OUTPUT = 'o', KEY_EMIT = YOKE_FIRST_KEY, KEY_TARGET, KEY_KERNEL, KEY_OPTIONS };
enum { MOST_TARGETS = 8, TARGET_SIZE = sizeof((struct yoke_caps){0}.target), OLDEST_GPU = 50 };
enum form { BINARY, PTX, ASSEMBLY };

static const char *const form_names[] = {"binary", "ptx", "assembly"};

struct options {
    struct yoke_kernel_file file;
    const char *output;
    enum form form;
    bool names_form;
    char targets[MOST_TARGETS][TARGET_SIZE];
    unsigned target_count;
};

static bool parse_target(const char *name, char out_target[TARGET_SIZE]) {
    static const char *const levels[] = {[2] = "sse", "avx2", "avx512"};
    for (size_t level = 2; level < YOKE_COUNT(levels); level++)
        if (strcmp(name, levels[level]) == 0)
            return snprintf(out_target, TARGET_SIZE, "x86-64:x86-64-v%zu:", level) > 0;
    uint64_t number = 0;
    return strncmp(name, "sm_", 3) == 0 && yoke_parse_number(name + 3, &number) && number >= OLDEST_GPU &&
           number < 1000 && snprintf(out_target, TARGET_SIZE, "ptx:sm_%u:", (unsigned)number) > 0;
}

static bool parse_form(const char *name, enum form *out_form) {
    for (*out_form = BINARY; *out_form <= ASSEMBLY; ++*out_form)
        if (strcmp(name, form_names[*out_form]) == 0)
            return true;
    return false;
}

static bool is_same_file(const char *one, const char *other) {
    struct stat a;
    struct stat b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void check_options(const struct options *options, struct argp_state *state) {
    if (!options->file.path)
        yoke_refuse_flags(state, "it needs a file of OpenCL C or SPIR-V");
    else if (options->output && is_same_file(options->output, options->file.path))
        yoke_refuse_flags(state, "the output would replace the source, %s", options->file.path);
    else if (options->form == BINARY && options->names_form && !options->output)
        yoke_refuse_flags(state, "a binary needs --output");
    else if (options->form == BINARY && options->output && options->file.only)
        yoke_refuse_flags(state, "a binary holds every kernel, so it takes no --kernel");
}

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case KEY_OUTPUT: options->output = value; return 0;
    case KEY_KERNEL: options->file.only = value; return 0;
    case KEY_OPTIONS: options->file.options = value; return 0;
    case KEY_EMIT:
        if (!(options->names_form = parse_form(value, &options->form)))
            yoke_refuse_flags(state, "--emit takes binary, ptx or assembly, not '%s'", value);
        return 0;
    case KEY_TARGET:
        if (options->target_count == MOST_TARGETS)
            yoke_refuse_flags(state, "it takes at most %d targets", MOST_TARGETS);
        else if (!parse_target(value, options->targets[options->target_count++]))
            yoke_refuse_flags(state, "--target takes sse, avx2, avx512, or sm_%d and later, not '%s'",
                              OLDEST_GPU, value);
        return 0;
    case ARGP_KEY_ARG: options->file.path = value; return state->arg_num ? ARGP_ERR_UNKNOWN : 0;
    case ARGP_KEY_END: check_options(options, state); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

static bool is_gpu(const char *target) {
    return strncmp(target, "ptx:", 4) == 0;
}

static const char *name_of(const struct yoke_routine *routine) {
    return yoke_facts_text(routine->facts, routine->facts->name);
}

static bool suits(const struct yoke_routine *routine, const char *target) {
    return is_gpu(target) || !(routine->facts->traits & YOKE_TRAIT_INLINE_PTX);
}

/* Appends the code, as text, if `out_text` is not NULL. */
static void generate(const struct yoke_routine *routine, const char *target, struct yoke_bytes *out_text) {
    struct yoke_generation generation = yoke_routine_generation(routine, target);
    generation.wants_assembly = out_text && !is_gpu(target);
    struct yoke_reply reply;
    yoke_generate(&generation, &reply);
    struct yoke_slice code = yoke_generated_of(&reply).code;
    if (!code.size) {
        yoke_progress_clear();
        YOKE_QUIT(EXIT_FAILURE, 0, "cannot compile %s: %.*s", name_of(routine), (int)reply.log.size,
                  reply.log.data);
    }
    if (out_text)
        yoke_bytes_append(out_text, code.data, code.size);
    yoke_reply_finish(&reply);
}

/* A member also loads the code, which fills its driver's own cache. */
static void warm(const struct options *options, struct yoke_routine *routine) {
    for (unsigned i = 0; i < options->target_count; i++)
        if (suits(routine, options->targets[i]))
            generate(routine, options->targets[i], NULL);
    YOKE_FOR_MEMBERS (member, options->target_count ? 0 : ~0U) {
        void *kernel = NULL;
        if (suits(routine, member->device->caps.target) &&
            yoke_routine_code(routine, member,
                              yoke_routine_generation(routine, member->device->caps.target).variant, 1,
                              &kernel) != CL_SUCCESS)
            YOKE_QUIT(EXIT_FAILURE, 0, "cannot compile %s for %s", name_of(routine), member->name);
    }
}

/* The first of its kind that was named, or else that a member has. */
static const char *target_of_text(const struct options *options) {
    bool wants_gpu = options->form == PTX;
    for (unsigned i = 0; i < options->target_count; i++)
        if (is_gpu(options->targets[i]) == wants_gpu)
            return options->targets[i];
    YOKE_FOR_MEMBERS (member, options->target_count ? 0 : ~0U)
        if (is_gpu(member->device->caps.target) == wants_gpu)
            return member->device->caps.target;
    yoke_complain(0, "--emit %s needs %s here, or one such as --target %s", form_names[options->form],
                  wants_gpu ? "a GPU" : "a CPU member", wants_gpu ? "sm_90" : "avx2");
    exit(YOKE_EXIT_USAGE);
}

static void write_slice(FILE *file, void *content) {
    const struct yoke_slice *slice = content;
    fwrite(slice->data, 1, slice->size, file);
}

static void save(const char *path, struct yoke_slice content) {
    if (!path)
        write_slice(stdout, &content);
    else if (!yoke_file_publish(path, write_slice, &content))
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot write %s", path);
}

int yoke_command_compile(int count, char **words) {
    static const struct argp_option flags[] = {
        {"output", KEY_OUTPUT, "FILE", .doc = "where to write; text goes to stdout without it"},
        {"emit", KEY_EMIT, "FORM", .doc = "binary (the default), ptx or assembly"},
        {"target", KEY_TARGET, "NAME",
         .doc = "in place of this node's members: sse, avx2, avx512, sm_90...; may be repeated"},
        {"kernel", KEY_KERNEL, "NAME", .doc = "only this kernel"},
        {"options", KEY_OPTIONS, "TEXT", .doc = "as the program gives them to clBuildProgram"},
        {0}};
    static const struct argp parser = {
        flags, take_option, "FILE.cl|FILE.spv",
        "Compiles a file's kernels into the cache. It can also write them as a "
        "program binary, PTX or assembly.",
        .children = yoke_setting_flags};
    static struct options options;
    yoke_parse_flags(&parser, count, words, &options);
    bool only_warms = options.form == BINARY && !options.output;
    if (only_warms && !yoke_checked_settings()->cache[0])
        YOKE_QUIT(YOKE_EXIT_USAGE, 0, "there is nothing to do: the cache is off, and there is no --output");
    yoke_kernel_file_build(&options.file);
    const struct yoke_build *build = options.file.build;
    const char *target = options.form == BINARY ? NULL : target_of_text(&options);
    static struct yoke_bytes text;
    size_t done = 0;
    for (size_t i = 0; i < build->routine_count; i++) {
        struct yoke_routine *routine = build->routines[i];
        if (!yoke_kernel_file_wants(&options.file, routine))
            continue;
        yoke_progress("compiling kernel %zu of %zu, %s", i + 1, build->routine_count, name_of(routine));
        if (target)
            generate(routine, target, &text);
        else
            warm(&options, routine);
        done++;
    }
    yoke_progress_clear();
    if (text.failed)
        YOKE_QUIT(EXIT_FAILURE, ENOMEM, "cannot write the code");
    if (only_warms && yoke_cache_trouble())
        YOKE_QUIT(EXIT_FAILURE, 0, "cannot store the code in %s: %s", yoke_machine.settings->cache,
                  yoke_cache_trouble());
    if (only_warms)
        yoke_say(stdout, YOKE_PLAIN, "Compiled %zu kernel%s into %s\n", done, done == 1 ? "" : "s",
                 yoke_machine.settings->cache);
    else
        save(options.output, yoke_slice_of(target ? &text : &build->binary));
    return EXIT_SUCCESS;
}
