#include <pthread.h>
#include <semaphore.h>

#include "tests/api/fixture.h"

static cl_int status_of(cl_event event) {
    return ASK(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

static cl_event marker_after(cl_command_queue on, cl_event earlier) {
    cl_event event = NULL;
    OK(clEnqueueMarkerWithWaitList(on, earlier != NULL, earlier ? &earlier : NULL, &event));
    return event;
}

static void release_events(const cl_event *events, size_t count) {
    for (size_t i = 0; i < count; i++)
        OK(clReleaseEvent(events[i]));
}

struct witness {
    sem_t called;
    _Atomic int count, status;
};

/* It uses the API, and gives up the event that it was called for. */
static void witness_and_release(cl_event event, cl_int status, void *data) {
    struct witness *witness = data;
    witness->status = clFlush(queue) == CL_SUCCESS && clReleaseEvent(event) == CL_SUCCESS ? status : 1;
    witness->count++;
    sem_post(&witness->called);
}

TEST(a_failed_user_event_fails_its_dependants_once_each) {
    enum { LENGTH = 20000 };
    static struct witness witness;
    sem_init(&witness.called, 0, 0);
    cl_event gate = CREATE(clCreateUserEvent, context);
    cl_event last = gate;
    for (int i = 0; i < LENGTH; i++) {
        last = marker_after(queue, last);
        OK(clSetEventCallback(last, CL_COMPLETE, witness_and_release, &witness));
    }
    OK(clRetainEvent(last));
    OK(clSetUserEventStatus(gate, -77));
    assert_int_equal(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    assert_int_equal(clWaitForEvents(1, &last), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    for (int i = 0; i < LENGTH; i++)
        sem_wait(&witness.called);
    OK(clFinish(queue));
    assert_int_equal(witness.count, LENGTH);
    assert_true(witness.status < 0);
    release_events((cl_event[]){gate, last}, 2);
}

TEST(a_pending_user_event_holds_up_nothing_else) {
    cl_command_queue other =
        CREATE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = buffer_of(4, &(int){1});
    cl_event gate = CREATE(clCreateUserEvent, context);
    cl_event held = NULL;
    int seen = 0;
    OK(clEnqueueFillBuffer(queue, buffer, &(int){2}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueFillBuffer(other, buffer, &(int){2}, 4, 0, 4, 1, &gate, &held));
    OK(clEnqueueReadBuffer(other, buffer, CL_TRUE, 0, 4, &seen, NO_EVENTS));
    assert_int_equal(seen, 1);
    cl_event follower = marker_after(queue, NULL);
    assert_true(status_of(held) > CL_RUNNING && status_of(follower) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(other));
    take_content(buffer, 4, &seen);
    assert_int_equal(seen, 2);
    release_events((cl_event[]){gate, held, follower}, 3);
    OK(clReleaseCommandQueue(other));
}

TEST(a_barrier_orders_an_out_of_order_queue) {
    cl_command_queue other =
        CREATE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = buffer_of(4, &(int){1});
    cl_event gate = CREATE(clCreateUserEvent, context);
    cl_event read = NULL;
    int seen = 0;
    OK(clEnqueueFillBuffer(other, buffer, &(int){2}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueBarrierWithWaitList(other, NO_EVENTS));
    OK(clEnqueueReadBuffer(other, buffer, CL_FALSE, 0, 4, &seen, 0, NULL, &read));
    OK(clReleaseCommandQueue(other));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &read));
    assert_int_equal(seen, 2);
    release_events((cl_event[]){gate, read}, 2);
    OK(clReleaseMemObject(buffer));
}

TEST(profiling_times_are_ordered_on_one_clock) {
    enum { COUNT = 1 << 16 };
    static int data[COUNT];
    cl_command_queue timed = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)]++; }), NULL);
    cl_mem buffers[] = {buffer_of(sizeof data, data), buffer_of(sizeof data, NULL)};
    SET_ARGS(kernel, ARG(buffers[0]));
    cl_ulong before = 0;
    cl_ulong after = 0;
    cl_event events[4];
    OK(clGetHostTimer(device, &before));
    OK(clEnqueueNDRangeKernel(timed, kernel, 1, NULL, (size_t[]){COUNT}, NULL, 0, NULL, &events[0]));
    OK(clEnqueueWriteBuffer(timed, buffers[1], CL_FALSE, 0, sizeof data, data, 0, NULL, &events[1]));
    events[2] = marker_after(timed, NULL);
    OK(clEnqueueNDRangeKernel(timed, kernel, 1, NULL, (size_t[]){COUNT}, NULL, 0, NULL, &events[3]));
    OK(clFinish(timed));
    OK(clGetHostTimer(device, &after));
    cl_ulong previous_end = before;
    for (size_t i = 0; i < YOKE_COUNT(events); i++) {
        cl_ulong time = before;
        for (cl_profiling_info name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE;
             name++) {
            cl_ulong next = ASK(cl_ulong, clGetEventProfilingInfo, events[i], name);
            assert_in_range(next, name >= CL_PROFILING_COMMAND_START ? yoke_max(time, previous_end) : time,
                            after);
            time = next;
        }
        previous_end = time;
    }
    release_events(events, YOKE_COUNT(events));
    OK(clReleaseMemObject(buffers[0]));
    OK(clReleaseMemObject(buffers[1]));
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(timed));
}

/* They share no buffer, and the first has an upload to wait for. */
TEST(profiled_launches_run_in_order_and_each_takes_time) {
    enum { COUNT = 1 << 18, KERNELS = 6 };
    static int data[COUNT];
    cl_command_queue timed = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)]++; }), NULL);
    cl_event gate = CREATE(clCreateUserEvent, context);
    cl_event events[KERNELS];
    for (int i = 0; i < KERNELS; i++) {
        cl_mem buffer = buffer_of(sizeof data, i ? NULL : data);
        SET_ARGS(kernel, ARG(buffer));
        OK(clEnqueueNDRangeKernel(timed, kernel, 1, NULL, (size_t[]){COUNT >> i}, NULL, 1, &gate,
                                  &events[i]));
        OK(clReleaseMemObject(buffer));
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(timed));
    cl_ulong previous_end = 0;
    for (int i = 0; i < KERNELS; i++) {
        cl_ulong start = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_START);
        assert_true(start >= previous_end);
        previous_end = ASK(cl_ulong, clGetEventProfilingInfo, events[i], CL_PROFILING_COMMAND_END);
        assert_true(previous_end > start);
    }
    release_events(events, KERNELS);
    OK(clReleaseEvent(gate));
    OK(clReleaseKernel(kernel));
    OK(clReleaseCommandQueue(timed));
}

enum { THREADS = 6, LAUNCHES = 300, ITEMS = 512 };

/* No assertions here: cmocka's belong to the main thread. */
static void *count_up(void *kernel) {
    int data[ITEMS] = {0};
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer);
    for (int i = 0; i < LAUNCHES; i++)
        clEnqueueNDRangeKernel(own, kernel, 1, NULL, (size_t[]){ITEMS}, (size_t[]){32}, NO_EVENTS);
    clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, sizeof data, data, NO_EVENTS);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(own);
    clReleaseKernel(kernel);
    uint64_t total = 0;
    for (int i = 0; i < ITEMS; i++)
        total += data[i] == LAUNCHES;
    return yoke_pointer(total);
}

TEST(threads_share_a_program) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(global int *a) { a[get_global_id(0)] += 1; }), NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_up, CREATE(clCloneKernel, kernel)), 0);
    for (int i = 0; i < THREADS; i++) {
        void *right = NULL;
        pthread_join(threads[i], &right);
        assert_int_equal((uintptr_t)right, ITEMS);
    }
    OK(clReleaseKernel(kernel));
}

static void wait_for_post(void *arguments) {
    sem_wait(*(sem_t **)arguments);
}

static void post(cl_event event, cl_int status, void *semaphore) {
    (void)event;
    if (status == CL_RUNNING)
        sem_post(semaphore);
}

/* Each command ends only once its own callback has run, or the test has seen its status. */
TEST(a_command_is_running_between_the_one_before_and_its_own_end) {
    static sem_t semaphores[2];
    cl_event events[3] = {CREATE(clCreateUserEvent, context)};
    for (size_t i = 0; i < 2; i++) {
        sem_t *own = &semaphores[i];
        sem_init(own, 0, 0);
        OK(clEnqueueNativeKernel(queue, wait_for_post, (void *)&own, sizeof(void *), 0, NULL, NULL, 1, events,
                                 &events[i + 1]));
    }
    OK(clSetEventCallback(events[2], CL_RUNNING, post, &semaphores[1]));
    assert_int_equal(status_of(events[1]), CL_QUEUED);
    OK(clSetUserEventStatus(events[0], CL_COMPLETE));
    assert_int_equal(status_of(events[1]), CL_RUNNING);
    assert_true(status_of(events[2]) > CL_RUNNING);
    sem_post(&semaphores[0]);
    OK(clFinish(queue));
    release_events(events, YOKE_COUNT(events));
}

SUITE(events, CASE(a_failed_user_event_fails_its_dependants_once_each),
      CASE(a_pending_user_event_holds_up_nothing_else), CASE(a_barrier_orders_an_out_of_order_queue),
      CASE(profiling_times_are_ordered_on_one_clock),
      CASE(profiled_launches_run_in_order_and_each_takes_time), CASE(threads_share_a_program),
      CASE(a_command_is_running_between_the_one_before_and_its_own_end))
