/* Heat on a plate, by rows over MPI ranks. Each rank runs an ordinary OpenCL kernel on whatever Yoke was
 * granted, and swaps one row with each neighbour at every step. The checksum does not depend on the number of
 * ranks.
 *
 *     mpicc heat.c -lOpenCL -o heat
 *     mpirun -np 2 yoke run -- ./heat [SIDE [STEPS]] */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *source = "kernel void spread(global float *out, global const float *in, int side) {\n"
                            "    int x = get_global_id(0), i = get_global_id(1) * side + x;\n"
                            "    float left = x > 0 ? in[i - 1] : 0, right = x < side - 1 ? in[i + 1] : 0;\n"
                            "    out[i] = 0.2f * (in[i] + left + right + in[i - side] + in[i + side]);\n"
                            "}\n";

static void check(cl_int status, const char *doing) {
    if (status == CL_SUCCESS)
        return;
    fprintf(stderr, "heat: error %d while %s\n", status, doing);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

/* A rank's rows, with one more above and below. */
struct chunk {
    int side, first_row, rows;
    int above, below; /* Ranks. */
    size_t row_size;
    float *cells;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffers[2];
};

static void set_up(struct chunk *chunk, int rank) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = CL_SUCCESS;
    check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
    char name[256] = "";
    cl_uint units = 0;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    printf("rank %d: %s, compute units: %u\n", rank, name, units);

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "creating a context");
    chunk->queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "creating a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "building");
    chunk->kernel = clCreateKernel(program, "spread", &status);
    check(status, "creating the kernel");
    for (int i = 0; i < 2; i++) {
        chunk->buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, (chunk->rows + 2) * chunk->row_size,
                                           chunk->cells, &status);
        check(status, "creating a buffer");
    }
}

/* Sends one row to a neighbour, and takes another from the opposite one. */
static void pass_row(const struct chunk *chunk, cl_mem buffer, int sent, int to, int received, int from) {
    float *out = chunk->cells;
    float *in = chunk->cells + chunk->side;
    if (to != MPI_PROC_NULL)
        check(clEnqueueReadBuffer(chunk->queue, buffer, CL_TRUE, sent * chunk->row_size, chunk->row_size, out,
                                  0, NULL, NULL),
              "reading a row");
    MPI_Sendrecv(out, chunk->side, MPI_FLOAT, to, 0, in, chunk->side, MPI_FLOAT, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (from != MPI_PROC_NULL)
        check(clEnqueueWriteBuffer(chunk->queue, buffer, CL_TRUE, received * chunk->row_size, chunk->row_size,
                                   in, 0, NULL, NULL),
              "writing a row");
}

static void take_step(const struct chunk *chunk, cl_mem out, cl_mem in) {
    pass_row(chunk, in, 1, chunk->above, chunk->rows + 1, chunk->below);
    pass_row(chunk, in, chunk->rows, chunk->below, 0, chunk->above);
    clSetKernelArg(chunk->kernel, 0, sizeof(cl_mem), (const void *)&out);
    clSetKernelArg(chunk->kernel, 1, sizeof(cl_mem), (const void *)&in);
    clSetKernelArg(chunk->kernel, 2, sizeof chunk->side, &chunk->side);
    check(clEnqueueNDRangeKernel(chunk->queue, chunk->kernel, 2, (size_t[]){0, 1},
                                 (size_t[]){chunk->side, chunk->rows}, NULL, 0, NULL, NULL),
          "launching");
}

int main(int count, char **words) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long side = count > 1 ? strtol(words[1], NULL, 10) : 1024;
    long steps = count > 2 ? strtol(words[2], NULL, 10) : 100;
    check(side < ranks || side > 32768 || steps < 0 ? CL_INVALID_VALUE : CL_SUCCESS,
          "reading SIDE (from the number of ranks to 32768) and STEPS");
    struct chunk chunk = {.side = (int)side,
                          .first_row = (int)(side * rank / ranks),
                          .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                          .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL,
                          .row_size = side * sizeof(float)};
    chunk.rows = (int)(side * (rank + 1) / ranks) - chunk.first_row;
    chunk.cells = calloc(chunk.rows + 2, chunk.row_size);
    check(chunk.cells ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "allocating");
    long cells = side * chunk.rows;
    for (long i = 0; i < cells; i++)
        chunk.cells[side + i] = (float)((chunk.first_row * side + i) * 7919 % 1000);

    set_up(&chunk, rank);
    for (long step = 0; step < steps; step++)
        take_step(&chunk, chunk.buffers[1 - step % 2], chunk.buffers[step % 2]);
    check(clEnqueueReadBuffer(chunk.queue, chunk.buffers[steps % 2], CL_TRUE, chunk.row_size,
                              chunk.rows * chunk.row_size, chunk.cells, 0, NULL, NULL),
          "reading the result");

    uint64_t own = 0;
    uint64_t all = 0;
    for (long i = 0; i < cells; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &chunk.cells[i], sizeof bits);
        own += bits * (uint64_t)(chunk.first_row * side + i + 1);
    }
    MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("checksum %016llx\n", (unsigned long long)all);
    free(chunk.cells);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
