#include "tests/unit/facts.h"

#include "compiler/client.h"

void find_facts(const char *body, struct yoke_bytes *out_facts) {
    struct yoke_bytes source = {0};
    yoke_bytes_print(&source,
                     "kernel void k(global int *a, global const int *b, int n) {\n"
                     "int x = get_global_id(0), y = get_global_id(1); %s }",
                     body);
    struct yoke_reply compiled;
    struct yoke_reply linked;
    struct yoke_slice field;
    yoke_compile("-w", yoke_slice_of(&source), NULL, 0, &compiled);
    assert_true(yoke_take_field(&compiled.results, &field));
    yoke_link(YOKE_JOB_LINK, "", &field, 1, &linked);
    assert_true(yoke_take_field(&linked.results, &field) && yoke_take_field(&linked.results, &field));
    yoke_bytes_append(out_facts, field.data, field.size);
    yoke_reply_finish(&compiled);
    yoke_reply_finish(&linked);
    yoke_bytes_finish(&source);
}
