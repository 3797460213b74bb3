# Plain OpenCL programs: they link the ICD loader and nothing of Yoke's.
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
add_custom_command(OUTPUT kernel_files.c
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=kernel_files.c "-DFILES=${kernels}"
        -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS embed.cmake ${kernels}
    VERBATIM)

add_library(bench-workloads STATIC
    applications/batch_pricing.c applications/clustering.c applications/conjugate_gradients.c
    applications/independent_kernels.c applications/shallow_water.c applications/tiny_launches.c
    harness/arguments.c harness/caches.c harness/check.c harness/device.c harness/instance.c harness/outcome.c
    harness/plan.c harness/process.c harness/results.c harness/series.c
    workloads/alternating.c workloads/arithmetic.c workloads/catalogue.c workloads/cooperative.c workloads/dense.c
    workloads/images.c workloads/limits.c workloads/sequences.c workloads/sparse.c workloads/stencils.c workloads/streaming.c workloads/textbook.c
    ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.c)
target_link_libraries(bench-workloads PUBLIC PkgConfig::OpenCL PkgConfig::jansson OpenMP::OpenMP_C m)

add_executable(yoke-bench
    measure/backlog.c measure/crowd.c measure/first_result.c measure/host_time.c measure/main.c measure/options.c
    measure/overheads.c measure/probe.c measure/throughput.c)
target_link_libraries(yoke-bench PRIVATE bench-workloads)

# The same work in C and OpenMP, to show what the processor can do.
add_executable(yoke-bench-native native/loops.c native/main.c)
set_source_files_properties(native/loops.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math;-ffp-contract=fast")
target_link_libraries(yoke-bench-native PRIVATE bench-workloads)

add_executable(yoke-demo demo/main.c demo/table.c demo/trial.c)
target_link_libraries(yoke-demo PRIVATE bench-workloads)
