/* `yoke explain`: what the compiler found out about each kernel. Nothing is launched. */
#include "api/cli/kernels/explain.h"

#include <stdlib.h>
#include <string.h>

#include "api/cli/commands.h"
#include "api/cli/console.h"
#include "api/cli/flags.h"
#include "api/cli/kernels/formula.h"
#include "api/cli/kernels/source.h"
#include "core/base/arithmetic.h"
#include "scheduler/constraint.h"
#include "scheduler/report/document.h"

enum { KEY_JSON = YOKE_FIRST_KEY, KEY_KERNEL, KEY_OPTIONS, KEY_GROUP };
enum { MOST_PRINTED_ACCESSES = 40 };

struct options {
    struct yoke_kernel_file file;
    uint32_t group[3]; /* 0 if it is not given. */
    bool as_json;
};

struct explanation {
    struct yoke_slice source;
    const struct yoke_kernel_facts *facts;
    struct yoke_formula formula;
    json_t *accesses, *costs; /* Objects, so that each is listed once. */
};

static json_t *origin_of(const struct explanation *explanation, struct yoke_origin place) {
    return yoke_json_origin(explanation->source,
                            yoke_slice_of_text(yoke_facts_text(explanation->facts, place.file)), place.line);
}

/* Consumes `reason` and `origin`. */
static json_t *remark(json_t *reason, json_t *origin, struct yoke_slice remedy) {
    return json_pack("{s:o, s:o?, s:o?}", "reason", reason, "at", origin, "remedy",
                     remedy.size ? yoke_json_text(remedy) : NULL);
}

/* Of what a pointer to a built-in type points at; 0 for any other. */
static uint32_t element_size(const char *type) {
    static const struct {
        const char *name;
        uint32_t size;
    } scalars[] = {{"char", 1},  {"short", 2}, {"half", 2},  {"int", 4},
                   {"float", 4}, {"long", 8},  {"double", 8}};
    type += strncmp(type, "atomic_", strlen("atomic_")) == 0 ? strlen("atomic_") : 0;
    type += *type == 'u';
    for (size_t i = 0; i < YOKE_COUNT(scalars); i++) {
        size_t length = strlen(scalars[i].name);
        if (strncmp(type, scalars[i].name, length) != 0)
            continue;
        char *rest = NULL;
        unsigned long lanes = strtoul(type + length, &rest, 10);
        if (strcmp(rest, "*") == 0 && lanes <= 16)
            return scalars[i].size * (uint32_t)(lanes == 3 ? 4 : yoke_max(lanes, 1));
    }
    return 0;
}

static void write_place(struct explanation *explanation, const struct yoke_access *access) {
    struct yoke_formula *formula = &explanation->formula;
    const struct yoke_argument_facts *argument = yoke_facts_argument(explanation->facts, access->argument);
    const char *name = yoke_facts_text(explanation->facts, argument->name);
    uint32_t unit = element_size(yoke_facts_text(explanation->facts, argument->type_name));
    if (argument->kind == YOKE_ARGUMENT_PIPE) {
        yoke_bytes_print(&formula->text, "the pipe %s", name);
        return;
    }
    yoke_bytes_print(&formula->text, "%s[", name);
    if (argument->kind == YOKE_ARGUMENT_IMAGE) {
        yoke_formula_pixel(formula, access->offset, argument->image_type);
        yoke_bytes_print(&formula->text, "]");
        return;
    }
    if (unit && yoke_formula_index(formula, access->offset, unit)) {
        yoke_bytes_print(&formula->text, "]");
        if (access->size > unit)
            yoke_bytes_print(&formula->text, " and the next %u", (access->size - 1) / unit);
        return;
    }
    yoke_formula_take(formula);
    yoke_bytes_print(&formula->text, "%u byte%s of %s at byte ", access->size, access->size == 1 ? "" : "s",
                     name);
    yoke_formula_index(formula, access->offset, 1);
}

/* What the access that has just been written adds to a split. */
static void note_cost(struct explanation *explanation, const struct yoke_access *access) {
    const struct yoke_argument_facts *argument = yoke_facts_argument(explanation->facts, access->argument);
    const char *name = yoke_facts_text(explanation->facts, argument->name);
    bool writes = access->use & YOKE_USE_WRITE;
    bool is_unknown = explanation->formula.has_unknown;
    const char *remedy = "compute the index from ids and scalar arguments";
    json_t *reason = NULL;
    if (argument->kind == YOKE_ARGUMENT_PIPE) {
        reason = json_sprintf("each member gets all of %s", name);
        remedy = "read a buffer, by indices that come from ids";
    } else if (argument->merge != YOKE_MERGE_CHANGES) {
        reason = json_sprintf("each member makes its own %s, and these are combined by the atomic operation",
                              name);
        remedy = NULL;
    } else if (writes && is_unknown) {
        reason =
            json_sprintf("it may write anywhere in %s, so the members' copies are compared and merged", name);
    } else if (writes && !explanation->formula.has_id) {
        reason = json_sprintf(
            "different groups may write the same part of %s, so the members' copies are merged", name);
        remedy = "give each work-group its own range";
    } else if (is_unknown) {
        reason = json_sprintf("it may read anywhere in %s, so each member gets all of it", name);
    }
    if (reason && !json_object_get(explanation->costs, json_string_value(reason)))
        json_object_set_new(
            explanation->costs, json_string_value(reason),
            remark(json_incref(reason), origin_of(explanation, access->origin), yoke_slice_of_text(remedy)));
    json_decref(reason);
}

static void note_access(struct explanation *explanation, const struct yoke_access *access) {
    static const char *const uses[] = {[YOKE_USE_READ] = "reads", [YOKE_USE_WRITE] = "writes", "updates"};
    struct yoke_formula *formula = &explanation->formula;
    write_place(explanation, access);
    note_cost(explanation, access);
    json_t *place = yoke_json_text(yoke_formula_take(formula));
    yoke_formula_guard(formula, access->guard);
    struct yoke_slice guard = yoke_formula_take(formula);
    json_t *entry = json_pack(
        "{s:s, s:s, s:o, s:o?}", "use", uses[access->use & (YOKE_USE_READ | YOKE_USE_WRITE)], "argument",
        yoke_facts_text(explanation->facts, yoke_facts_argument(explanation->facts, access->argument)->name),
        "place", place, "if", guard.size ? yoke_json_text(guard) : NULL);
    char *identity = json_dumps(entry, 0);
    if (identity && !json_object_get(explanation->accesses, identity)) {
        json_t *origin = origin_of(explanation, access->origin);
        json_object_set_new(entry, "at", origin ? origin : json_null());
        json_object_set(explanation->accesses, identity, entry);
    }
    free(identity);
    json_decref(entry);
}

/* Consumes `object`. */
static json_t *values_of(json_t *object) {
    json_t *values = json_array();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value)
        json_array_append(values, value);
    json_decref(object);
    return values;
}

static json_t *describe_loops(struct yoke_formula *formula) {
    json_t *loops = json_array();
    for (unsigned i = 0; i < formula->counter_count; i++) {
        yoke_formula_loop(formula, i);
        json_array_append_new(loops, json_pack("{s:o, s:o}", "counter", json_sprintf("i%u", i + 1), "while",
                                               yoke_json_text(yoke_formula_take(formula))));
    }
    return loops;
}

static json_t *describe_split(struct explanation *explanation) {
    const struct yoke_kernel_facts *facts = explanation->facts;
    json_t *remarks = json_array();
    const char *verdict = "yes";
    /* The strictest comes first. */
    uint32_t traits = facts->traits;
    for (const struct yoke_constraint *constraint; (constraint = yoke_constraint_of(traits));
         traits &= ~constraint->trait) {
        if (traits == facts->traits)
            verdict = constraint->is_tie ? "only among members that share the host's memory" : "no";
        json_array_append_new(remarks,
                              remark(json_string(constraint->reason),
                                     origin_of(explanation, yoke_origin_of_constraint(facts, constraint)),
                                     yoke_slice_of_text(constraint->remedy)));
    }
    json_t *costs = values_of(explanation->costs);
    if (!json_array_size(remarks))
        json_array_extend(remarks, costs);
    json_decref(costs);
    if (facts->traits & YOKE_TRAIT_APPROXIMATES && yoke_machine.settings->math != YOKE_MATH_EXACT)
        json_array_append_new(
            remarks,
            remark(
                json_string("it uses a GPU's approximations, which keep it from the CPU beside one"),
                origin_of(explanation, facts->trait_origins[__builtin_ctz(YOKE_TRAIT_APPROXIMATES)]),
                yoke_slice_of_text("make its buffers with CL_MEM_ALLOC_HOST_PTR, or set YOKE_MATH=exact")));
    return json_pack("{s:s, s:o}", "verdict", verdict, "remarks", remarks);
}

/* Each line once for its loads, and once for its stores. */
static json_t *describe_scattered(const struct explanation *explanation, struct yoke_slice rest) {
    json_t *remarks = json_object();
    for (struct yoke_scattered access; yoke_take_scattered(&rest, &access);) {
        json_t *entry =
            remark(json_string(access.writes ? "scatters: each lane stores by itself"
                                             : "gathers: each lane loads by itself"),
                   yoke_json_origin(explanation->source, access.file, access.line), (struct yoke_slice){0});
        char *identity = json_dumps(entry, 0);
        json_object_set_new(remarks, identity, entry);
        free(identity);
    }
    return values_of(remarks);
}

static json_t *describe_vectors(const struct explanation *explanation, const struct yoke_routine *routine,
                                const uint32_t group[3]) {
    yoke_members cpus = ~yoke_machine.gpus & (uint32_t)((UINT64_C(1) << yoke_machine.member_count) - 1);
    if (!cpus || routine->facts->traits & YOKE_TRAIT_INLINE_PTX)
        return json_pack("{s:s, s:[]}", "verdict", "it does not run on a CPU", "remarks");
    struct yoke_generation generation =
        yoke_routine_generation(routine, yoke_first_member(cpus)->device->caps.target);
    struct yoke_known_word known[6];
    for (unsigned i = 0; i < YOKE_COUNT(known); i++)
        known[i] = (struct yoke_known_word){
            yoke_record_offset((i < 3 ? YOKE_QUERY_LOCAL_SIZE : YOKE_QUERY_ENQUEUED_SIZE) + i % 3),
            group[i % 3]};
    generation.known = (struct yoke_slice){(const char *)known, group[0] ? sizeof known : 0};
    struct yoke_reply reply;
    yoke_generate(&generation, &reply);
    struct yoke_generated made = yoke_generated_of(&reply);
    if (!made.code.size)
        YOKE_QUIT(EXIT_FAILURE, 0, "cannot compile %s: %.*s",
                  yoke_facts_text(routine->facts, routine->facts->name), (int)reply.log.size, reply.log.data);
    json_t *remarks = describe_scattered(explanation, made.scattered);
    if (made.why_scalar.size)
        json_array_append_new(remarks, remark(yoke_json_text(made.why_scalar),
                                              yoke_json_origin(explanation->source, made.file, made.line),
                                              made.remedy));
    yoke_reply_finish(&reply);
    return json_pack("{s:s, s:i, s:i, s:o}", "verdict", made.why_scalar.size ? "no" : "yes", "lanes",
                     (int)made.lanes, "dimension", (int)made.dimension, "remarks", remarks);
}

/* What it reaches other than through its arguments, or NULL. */
static const char *other_memory_of(const struct yoke_kernel_facts *facts) {
    if (facts->traits & YOKE_TRAIT_INLINE_PTX)
        return "has inline PTX, which may touch any of its buffers";
    if (facts->traits & YOKE_TRAIT_SEES_ADDRESSES)
        return "may follow pointers to any shared virtual memory, and to buffers whose address a kernel has "
               "stored";
    return facts->traits & YOKE_TRAIT_USES_VARIABLES ? "uses variables at program scope" : NULL;
}

json_t *yoke_explain_kernel(const struct yoke_routine *routine, struct yoke_slice source,
                            const uint32_t group[3]) {
    const struct yoke_kernel_facts *facts = routine->facts;
    struct explanation explanation = {source, facts, {.facts = facts}, json_object(), json_object()};
    const struct yoke_access *accesses = yoke_facts_at(facts, facts->accesses);
    for (uint32_t i = 0; i < facts->access_count; i++)
        note_access(&explanation, &accesses[i]);
    json_t *kernel = json_pack(
        "{s:o, s:o?, s:o, s:s?, s:o, s:o, s:o}", "name",
        yoke_json_text(yoke_slice_of_text(yoke_facts_text(facts, facts->name))), "source",
        origin_of(&explanation, facts->origin), "accesses", values_of(explanation.accesses), "also_reaches",
        other_memory_of(facts), "loops", describe_loops(&explanation.formula), "split",
        describe_split(&explanation), "vectorised", describe_vectors(&explanation, routine, group));
    yoke_bytes_finish(&explanation.formula.text);
    return kernel;
}

static void print_finding(const json_t *kernel, const char *key, FILE *file) {
    const json_t *finding = json_object_get(kernel, key);
    const char *verdict = yoke_text_at(finding, "verdict");
    fprintf(file, "  %s: ", key);
    yoke_say(file, strcmp(verdict, "yes") == 0 ? YOKE_GREEN : YOKE_YELLOW, "%s\n", verdict);
    if (yoke_number_at(finding, "lanes") > 1)
        fprintf(file, "    %.0f work-items at a time, along dimension %.0f\n",
                yoke_number_at(finding, "lanes"), yoke_number_at(finding, "dimension"));
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach (json_object_get(finding, "remarks"), index, entry) {
        yoke_say(file, YOKE_PLAIN, "    %s\n", yoke_text_at(entry, "reason"));
        json_t *origin = yoke_origin_text(json_object_get(entry, "at"));
        if (json_is_object(json_object_get(entry, "at")))
            yoke_say(file, YOKE_PLAIN, "      %s\n", json_string_value(origin));
        json_decref(origin);
        if (*yoke_text_at(entry, "remedy"))
            yoke_say(file, YOKE_PLAIN, "      to change that: %s\n", yoke_text_at(entry, "remedy"));
    }
}

static void print_accesses(const json_t *kernel, FILE *file) {
    const json_t *accesses = json_object_get(kernel, "accesses");
    const char *condition = "";
    size_t index = 0;
    const json_t *entry = NULL;
    for (; index < MOST_PRINTED_ACCESSES && (entry = json_array_get(accesses, index)); index++) {
        if (*yoke_text_at(entry, "if") && strcmp(condition, yoke_text_at(entry, "if")) != 0)
            yoke_say(file, YOKE_PLAIN, "  if %s\n", yoke_text_at(entry, "if"));
        condition = yoke_text_at(entry, "if");
        yoke_say(file, YOKE_PLAIN, "  %s%-7s %s\n", *condition ? "  " : "", yoke_text_at(entry, "use"),
                 yoke_text_at(entry, "place"));
    }
    if (index < json_array_size(accesses))
        fprintf(file, "  and %zu more, which `yoke explain --json` lists\n",
                json_array_size(accesses) - index);
    const char *elsewhere = json_string_value(json_object_get(kernel, "also_reaches"));
    if (elsewhere)
        fprintf(file, "  %s\n", elsewhere);
    else if (!index)
        fputs("  touches no buffer\n", file);
    json_array_foreach (json_object_get(kernel, "loops"), index, entry)
        yoke_say(file, YOKE_PLAIN, "  %s = 0, 1, ... while %s\n", yoke_text_at(entry, "counter"),
                 yoke_text_at(entry, "while"));
}

void yoke_explanation_print(const json_t *kernel, FILE *file) {
    print_accesses(kernel, file);
    print_finding(kernel, "split", file);
    print_finding(kernel, "vectorised", file);
}

static void print(json_t *document) {
    size_t index = 0;
    const json_t *kernel = NULL;
    json_array_foreach (json_object_get(document, "kernels"), index, kernel) {
        fputs(index ? "\n" : "", stdout);
        yoke_say(stdout, YOKE_BOLD, "%s\n", yoke_text_at(kernel, "name"));
        yoke_explanation_print(kernel, stdout);
    }
}

static bool parse_group(const char *text, uint32_t out_group[3]) {
    uint64_t items = 1;
    for (unsigned d = 0; d < 3; d++) {
        char *end = (char *)text;
        unsigned long size = !d || *text ? strtoul(text, &end, 10) : 1;
        if (!size || size > YOKE_MAX_GROUP_SIZE)
            return false;
        items *= out_group[d] = (uint32_t)size;
        text = end + (*end && strchr(",x", *end) && end[1]);
    }
    return !*text && items <= YOKE_MAX_GROUP_SIZE;
}

static error_t take_option(int key, char *value, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case KEY_JSON: options->as_json = true; return 0;
    case KEY_KERNEL: options->file.only = value; return 0;
    case KEY_OPTIONS: options->file.options = value; return 0;
    case KEY_GROUP:
        if (!parse_group(value, options->group))
            yoke_refuse_flags(
                state, "--group takes up to three sizes, such as 16,16, of at most %d work-items in all",
                YOKE_MAX_GROUP_SIZE);
        return 0;
    case ARGP_KEY_ARG: options->file.path = value; return state->arg_num ? ARGP_ERR_UNKNOWN : 0;
    case ARGP_KEY_NO_ARGS: yoke_refuse_flags(state, "it needs a file of OpenCL C"); return 0;
    default: return ARGP_ERR_UNKNOWN;
    }
}

int yoke_command_explain(int count, char **words) {
    static const struct argp_option flags[] = {
        {"kernel", KEY_KERNEL, "NAME", .doc = "only this kernel"},
        {"options", KEY_OPTIONS, "TEXT", .doc = "as the program gives them to clBuildProgram"},
        {"group", KEY_GROUP, "X[,Y[,Z]]", .doc = "the work-group size that the program launches with"},
        {"json", KEY_JSON, .doc = "write JSON"},
        {0}};
    static const struct argp parser = {flags, take_option, "FILE.cl",
                                       "Says what each kernel reads and writes, whether it can be split "
                                       "among members and vectorised on the CPU, "
                                       "and what would change that.\vIn an index, ? is a value that is not "
                                       "known before the launch, and s@8 is "
                                       "the integer at byte 8 of the argument s.",
                                       .children = yoke_setting_flags};
    static struct options options;
    yoke_parse_flags(&parser, count, words, &options);
    setenv("YOKE_DEVICES", "cpu", 0); /* A GPU takes long to open, and changes no answer. */
    static struct yoke_bytes with_names;
    yoke_bytes_print(&with_names, "-cl-kernel-arg-info %s", options.file.options ? options.file.options : "");
    options.file.options = with_names.data;
    yoke_kernel_file_build(&options.file);

    const struct yoke_build *build = options.file.build;
    json_t *kernels = json_array();
    for (size_t i = 0; i < build->routine_count; i++) {
        yoke_progress("examining kernel %zu of %zu", i + 1, build->routine_count);
        if (yoke_kernel_file_wants(&options.file, build->routines[i]))
            json_array_append_new(
                kernels,
                yoke_explain_kernel(build->routines[i], yoke_slice_of(&options.file.text), options.group));
    }
    yoke_present(json_pack("{s:o}", "kernels", kernels), options.as_json, print);
    return EXIT_SUCCESS;
}
