#include "devices/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

struct cuda_driver cuda;

const char *cuda_describe(int result) {
    const char *text = NULL;
    return cuda.error_text(result, &text) == NV_SUCCESS ? text : "an error that the driver has no name for";
}

const char *cuda_driver_open(bool *out_is_fault) {
#define CUDA_LIST_FUNCTION(name, symbol, parameters) {#symbol, offsetof(struct cuda_driver, name)},
    static const struct {
        const char *symbol;
        size_t field;
    } functions[] = {CUDA_FUNCTIONS(CUDA_LIST_FUNCTION)};

    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    *out_is_fault = library;
    if (!library)
        return dlerror();
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        void *address = dlsym(library, functions[i].symbol);
        if (!address && functions[i].field < offsetof(struct cuda_driver, graph_add_edges))
            return "the driver is too old: Yoke needs one for CUDA 12.0, which is release 525 or later";
        memcpy((char *)&cuda + functions[i].field, (const void *)&address, sizeof address);
    }
    int result = cuda.init(0);
    *out_is_fault = result != NV_ERROR_NO_DEVICE;
    return result == NV_SUCCESS ? NULL : cuda_describe(result);
}
