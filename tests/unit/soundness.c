/* Seeded random addresses, guards and loops: every access that a work-item really makes lies inside the
 * predicted footprint, and all that is predicted to be overwritten is. */
#include "scheduler/footprint/footprint.h"
#include "tests/unit/facts.h"

enum { KERNELS = 150, BOXES = 12, ELEMENTS = 1 << 14, MOST_ITERATIONS = 64 };
enum { X, Y, LOCAL, GROUP, SIZE, N, I, VARIABLES };

/* Drawing an expression again from the same seed gives its value for other variables. */
struct drawing {
    uint64_t seed;
    struct yoke_bytes *text; /* May be NULL. */
    int32_t values[VARIABLES];
    unsigned variables; /* In scope. */
};

static void say(struct drawing *drawing, const char *text) {
    if (drawing->text)
        yoke_bytes_print(drawing->text, "%s", text);
}

static int32_t draw(struct drawing *drawing, int depth) {
    static const char *const names[] = {
        "x", "y", "(int)get_local_id(0)", "(int)get_group_id(0)", "(int)get_global_size(0)", "n", "i"};
    static const char *const operations[] = {"ADD(", "ADD(", "ADD(", "SUB(", "MUL(", "MUL(",  "min(", "max(",
                                             "AND(", "OR(",  "DIV(", "REM(", "SHR(", "PICK(", "BYTE("};
    if (!depth || random_below(&drawing->seed, 5) == 0) {
        uint64_t which = random_below(&drawing->seed, drawing->variables + 3);
        int32_t literal = (int32_t)random_below(&drawing->seed, 70) - 5;
        if (drawing->text && which >= drawing->variables)
            yoke_bytes_print(drawing->text, "%d", literal);
        say(drawing, which < drawing->variables ? names[which] : "");
        return which < drawing->variables ? drawing->values[which] : literal;
    }
    uint64_t operation = random_below(&drawing->seed, YOKE_COUNT(operations));
    say(drawing, operations[operation]);
    int32_t a = draw(drawing, depth - 1);
    say(drawing, ", ");
    int32_t b = draw(drawing, depth - 1);
    say(drawing, ")");
    uint32_t sum = (uint32_t)a + (uint32_t)b;
    uint32_t product = (uint32_t)a * (uint32_t)b;
    int32_t divisor = b > 1 ? b : 1;
    const int64_t results[] = {sum,           sum,
                               sum,           (uint32_t)a - (uint32_t)b,
                               product,       product,
                               a < b ? a : b, a > b ? a : b,
                               a & b,         a | b,
                               a / divisor,   a % divisor,
                               a >> (b & 3),  a < 40 ? a : b,
                               (uint8_t)sum};
    return (int32_t)results[operation];
}

static const char macros[] =
    "\n#define ADD(a, b) (int)((uint)(a) + (b))\n#define SUB(a, b) (int)((uint)(a) - (b))\n"
    "#define MUL(a, b) (int)((uint)(a) * (b))\n#define AND(a, b) ((a) & (b))\n#define OR(a, b) ((a) | (b))\n"
    "#define DIV(a, b) ((a) / max(b, 1))\n#define REM(a, b) ((a) % max(b, 1))\n#define SHR(a, b) ((a) >> "
    "((b) & 3))\n"
    "#define PICK(a, b) ((a) < 40 ? (a) : (b))\n#define BYTE(a, b) (int)(uchar)ADD(a, b)\n";

/* Writes the kernel, or marks what one work-item reads and writes. The last use stands for all outside. */
static void draw_kernel(struct drawing drawing, unsigned char *uses) {
    bool has_loop = random_below(&drawing.seed, 2);
    bool is_unsigned = random_below(&drawing.seed, 2);
    /* Of columns, diagonals, and a second pitch. */
    int32_t strides[3];
    for (size_t i = 0; i < YOKE_COUNT(strides); i++)
        strides[i] = (int32_t[]){0, 0, 0, 128, -100, 3000}[random_below(&drawing.seed, 6)];
    drawing.variables = I;
    say(&drawing, macros);
    say(&drawing, is_unsigned ? "if ((uint)" : "if (");
    int32_t left = draw(&drawing, 1);
    say(&drawing, " < ");
    int32_t right = draw(&drawing, 2);
    say(&drawing, has_loop ? ") for (int i = " : ") { int i = ");
    int32_t first = draw(&drawing, 1);
    say(&drawing, has_loop ? "; i < " : "; (void)");
    int32_t end = draw(&drawing, 1);
    say(&drawing, has_loop ? "; i += 7) { int at = " : "; int at = ");
    drawing.variables = VARIABLES;
    if (drawing.text) {
        draw(&drawing, 3);
        yoke_bytes_print(drawing.text, "; at = ADD(at, %d * x + %d * y); a[at] = b[ADD(at, %d * x)]; }",
                         strides[0], strides[1], strides[2]);
        return;
    }
    bool passes = is_unsigned ? (uint32_t)left < (uint32_t)right : left < right;
    for (int64_t i = first; passes && i < (has_loop ? end : first + 1L) && i < first + 7L * MOST_ITERATIONS;
         i += 7) {
        struct drawing again = drawing;
        again.values[I] = (int32_t)i;
        uint32_t at = (uint32_t)draw(&again, 3) +
                      (uint32_t)(strides[0] * again.values[X] + strides[1] * again.values[Y]);
        uint32_t from = at + (uint32_t)(strides[2] * again.values[X]);
        uses[at < ELEMENTS ? at : ELEMENTS] |= YOKE_USE_WRITE;
        uses[from < ELEMENTS ? from : ELEMENTS] |= YOKE_USE_READ;
    }
}

static void check_box(const struct yoke_kernel_facts *facts, uint64_t kernel, uint64_t *seed,
                      const char *text) {
    enum { WIDTH = 8, GROUPS = 12, ROWS = 3, OFFSET = 5 };
    int32_t n =
        random_below(seed, 4) ? (int32_t)random_below(seed, 200) - 20 : (int32_t)yoke_random(seed) >> 1;
    struct {
        struct yoke_launch_record record;
        char arguments[64];
    } block = {.record = {.global_size = {1UL * WIDTH * GROUPS, ROWS, 1},
                          .global_offset = {OFFSET},
                          .group_count = {GROUPS, ROWS, 1},
                          .enqueued_size = {WIDTH, 1, 1},
                          .work_dim = 2}};
    memcpy((char *)&block + yoke_facts_argument(facts, 2)->offset, &n, sizeof n);
    struct yoke_box box = {{random_below(seed, GROUPS), random_below(seed, ROWS), 0}, {1, 1, 1}};
    box.count[0] += random_below(seed, GROUPS - box.first[0]);
    box.count[1] += random_below(seed, ROWS - box.first[1]);
    struct yoke_touched touched[3] = {0};
    assert_true(yoke_footprint_find(facts, &block.record, &box,
                                    (uint64_t[]){4UL * ELEMENTS, 4UL * ELEMENTS, 0}, touched));
    unsigned char uses[ELEMENTS + 1] = {0};
    for (int32_t y = (int32_t)box.first[1]; y < (int32_t)(box.first[1] + box.count[1]); y++)
        for (int32_t x = (int32_t)box.first[0] * WIDTH; x < (int32_t)(box.first[0] + box.count[0]) * WIDTH;
             x++)
            draw_kernel(
                (struct drawing){kernel, .values = {x + OFFSET, y, x % WIDTH, x / WIDTH, WIDTH * GROUPS, n}},
                uses);
    for (uint64_t i = 0; i < ELEMENTS; i++) {
        struct yoke_region element = yoke_region_of((struct yoke_range){4 * i, 4 * i + 4});
        if ((uses[i] & YOKE_USE_READ && yoke_region_common_size(&element, &touched[1].read) != 4) ||
            (uses[i] & YOKE_USE_WRITE ? yoke_region_common_size(&element, &touched[0].written) != 4
                                      : yoke_region_common_size(&element, &touched[0].overwritten) != 0))
            fail_msg("element %lu, n = %d, in %s", i, n, text + strlen(macros));
    }
    yoke_region_finish(&touched[1].read);
    yoke_region_finish(&touched[0].written);
    yoke_region_finish(&touched[0].overwritten);
}

TEST(real_accesses_lie_inside_their_footprints) {
    const char *wanted = getenv("TEST_KERNELS");
    for (uint64_t kernel = 0; kernel < (wanted ? strtoul(wanted, NULL, 10) : KERNELS); kernel++) {
        struct yoke_bytes text = {0};
        struct yoke_bytes facts = {0};
        draw_kernel((struct drawing){kernel, .text = &text}, NULL);
        find_facts(text.data, &facts);
        uint64_t seed = kernel;
        for (int i = 0; i < BOXES; i++)
            check_box((const struct yoke_kernel_facts *)facts.data, kernel, &seed, text.data);
        yoke_bytes_finish(&text);
        yoke_bytes_finish(&facts);
    }
}

SUITE(soundness, CASE(real_accesses_lie_inside_their_footprints))
