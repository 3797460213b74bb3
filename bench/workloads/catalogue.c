#include "bench/workloads/catalogue.h"

#include <string.h>

#include "bench/applications/applications.h"
#include "bench/harness/process.h"

const struct workload *workload_at(size_t index) {
    static const struct workload *const families[] = {
        streaming_workloads, arithmetic_workloads,  dense_workloads,  stencil_workloads,
        image_workloads,     cooperative_workloads, sparse_workloads, textbook_workloads};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct workload *workload = families[i]; workload->name; workload++)
            if (index-- == 0)
                return workload;
    static const struct workload *const applications[] = {&conjugate_gradients, &shallow_water,
                                                          &clustering,          &batch_pricing,
                                                          &independent_kernels, &tiny_launches};
    return index < COUNT_OF(applications) ? applications[index] : NULL;
}

const struct workload *workload_named(const char *name) {
    const struct workload *workload;
    for (size_t i = 0; (workload = workload_at(i)); i++)
        if (strcmp(workload->name, name) == 0)
            return workload;
    for (workload = sequence_workloads; workload->name; workload++)
        if (strcmp(workload->name, name) == 0)
            return workload;
    quit("no workload is named \"%s\"; yoke-bench --list names them", name);
}

const char *size_name(enum size_class size) {
    static const char *const names[SIZE_COUNT] = {"tiny", "cpu", "gpu", "huge"};
    return names[size];
}

enum size_class size_named(const char *name) {
    for (enum size_class size = SIZE_TINY; size < SIZE_COUNT; size++)
        if (strcmp(size_name(size), name) == 0)
            return size;
    quit("no size is named \"%s\"; the choices are tiny, cpu, gpu and huge", name);
}
