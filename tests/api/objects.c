/* Platform, device, context and queue: queries, errors and lifetimes. */
#include <CL/cl_icd.h>

#include "tests/api/fixture.h"

TEST(a_text_is_its_length_plus_one) {
    size_t size = 0;
    char name[5];
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &size));
    assert_int_equal(size, sizeof "Yoke");
    assert_int_equal(clGetPlatformInfo(platform, CL_PLATFORM_NAME, size - 1, name, NULL), CL_INVALID_VALUE);
    OK(clGetDeviceInfo(device, CL_DEVICE_BUILT_IN_KERNELS, sizeof name, name, &size));
    assert_true(size == 1 && !name[0]);
}

TEST(every_device_query_has_an_answer) {
    for (cl_device_info name = CL_DEVICE_TYPE; name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED; name++) {
        bool is_unassigned = name == 0x105f;
        size_t size = 0;
        assert_int_equal(clGetDeviceInfo(device, name, 0, NULL, &size),
                         is_unassigned ? CL_INVALID_VALUE : CL_SUCCESS);
    }
}

TEST(no_entry_point_is_null) {
    void *const *table = *(void *const **)platform;
    for (size_t i = 0; i < sizeof(cl_icd_dispatch) / sizeof(void *); i++)
        assert_non_null(table[i]);
}

TEST(a_handle_of_another_kind_is_refused) {
    assert_int_equal(clFinish((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
    assert_int_equal(clRetainMemObject((cl_mem)queue), CL_INVALID_MEM_OBJECT);
    assert_int_equal(clReleaseContext((cl_context)device), CL_INVALID_CONTEXT);
    ASSERT_REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, context, (cl_device_id)queue, 0);
}

TEST(contexts_check_their_properties) {
    cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform,
                                     CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    ASSERT_REFUSED(CL_INVALID_PROPERTY, clCreateContext, twice, 1, &device, NULL, NULL);
    ASSERT_REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType, twice + 2, CL_DEVICE_TYPE_ACCELERATOR, NULL,
                   NULL);
    cl_context own = CREATE(clCreateContext, twice + 2, 2, ((cl_device_id[]){device, device}), NULL, NULL);
    assert_int_equal(ASK(cl_uint, clGetContextInfo, own, CL_CONTEXT_NUM_DEVICES), 1);
    OK(clReleaseContext(own));
}

static void count_context(cl_context gone, void *counter) {
    (void)gone;
    ++*(int *)counter;
}

TEST(any_order_of_releases_frees_the_context) {
    uint64_t seed = 4;
    for (int round = 0; round < 24; round++) {
        int destroyed = 0;
        cl_context own = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
        OK(clSetContextDestructorCallback(own, count_context, &destroyed));
        cl_command_queue commands = CREATE(clCreateCommandQueue, own, device, 0);
        cl_mem buffer = CREATE(clCreateBuffer, own, 0, 256, NULL);
        cl_event event = CREATE(clCreateUserEvent, own);
        for (uint64_t first = random_below(&seed, 4), step = 1 + 2 * random_below(&seed, 2), i = 0; i < 4;
             i++) {
            assert_int_equal(destroyed, 0);
            switch ((first + i * step) % 4) {
            case 0: OK(clReleaseContext(own)); break;
            case 1: OK(clReleaseCommandQueue(commands)); break;
            case 2: OK(clReleaseMemObject(buffer)); break;
            default: OK(clReleaseEvent(event));
            }
        }
        assert_int_equal(destroyed, 1);
    }
}

TEST(the_platform_has_the_extensions_that_all_its_devices_have) {
    cl_device_id devices[64];
    cl_uint count = 0;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, YOKE_COUNT(devices), devices, &count));
    char shortest[2048] = "";
    char names[sizeof shortest];
    for (cl_uint i = 0; i < count; i++) {
        OK(clGetDeviceInfo(devices[i], CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
        if (!i || strlen(names) < strlen(shortest))
            memcpy(shortest, names, sizeof names);
    }
    OK(clGetPlatformInfo(platform, CL_PLATFORM_EXTENSIONS, sizeof names, names, NULL));
    assert_string_equal(names, shortest);
}

SUITE(objects, CASE(a_text_is_its_length_plus_one), CASE(every_device_query_has_an_answer),
      CASE(no_entry_point_is_null), CASE(a_handle_of_another_kind_is_refused),
      CASE(contexts_check_their_properties), CASE(any_order_of_releases_frees_the_context),
      CASE(the_platform_has_the_extensions_that_all_its_devices_have))
