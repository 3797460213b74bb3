# build/tests is also what goes beside the bundle: run.py, the programs in bin/, and their data.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
foreach(item run.py process ir stored)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${item} ${CMAKE_CURRENT_BINARY_DIR}/${item} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_SOURCE_DIR}/bench/kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels SYMBOLIC)
add_test(NAME all COMMAND ${CMAKE_CURRENT_BINARY_DIR}/run.py)

# These find yoke-compiler as the library does, from a folder next to lib/.
add_executable(yoke-test-unit unit/binary.c unit/facts.c unit/footprint.c unit/grant.c unit/main.c unit/policy.c unit/region.c
    unit/settings.c unit/soundness.c unit/strips.c unit/timeline.c)
add_executable(yoke-test-simulated simulated/main.c simulated/node.c simulated/program.c simulated/scenario.c unit/facts.c)
foreach(program unit simulated)
    target_link_libraries(yoke-test-${program} PRIVATE yoke_core PkgConfig::cmocka)
endforeach()
add_executable(yoke-test-compile compile.c)
target_link_libraries(yoke-test-compile PRIVATE yoke_compiler_client)
set_target_properties(yoke-test-unit yoke-test-simulated yoke-test-compile PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_library(test_fixture STATIC api/fixture.c)
target_link_libraries(test_fixture PUBLIC PkgConfig::OpenCL PkgConfig::cmocka Threads::Threads m)

find_program(YOKE_CLANG clang-22 REQUIRED)
set(module_source ${CMAKE_CURRENT_SOURCE_DIR}/api/modules.cl)
foreach(level O0 O2)
    add_custom_command(OUTPUT modules-${level}.spv DEPENDS ${module_source}
        COMMAND ${YOKE_CLANG} --target=spirv64 -cl-std=CL3.0 -${level} -w -c ${module_source} -o modules-${level}.spv)
    list(APPEND modules ${CMAKE_CURRENT_BINARY_DIR}/modules-${level}.spv)
endforeach()
add_library(test_modules STATIC api/modules.S ${modules})
target_include_directories(test_modules PRIVATE api ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(api/modules.S PROPERTIES OBJECT_DEPENDS "${modules}")

add_executable(api api/buffers.c api/devices.c api/events.c api/images.c api/kernels.c api/main.c api/objects.c
    api/programs.c api/sequences.c api/sharing.c api/groups.c api/numbers.c api/hot.c api/merging.c api/nvidia.c
    api/queues.c api/command_buffers.c api/extensions.c api/il.c api/usm.c)
target_link_libraries(api PRIVATE test_modules)
add_executable(usm usm.c)
add_executable(scenarios scenarios.c)
add_executable(repetition repetition.c)
add_executable(maths maths.c)
add_executable(pixels pixels.c)
add_executable(gl gl.c)
target_link_libraries(gl PRIVATE test_fixture PkgConfig::egl PkgConfig::gl PkgConfig::x11)
add_executable(mishaps mishaps.c)
add_executable(jobs jobs.c)
add_executable(faults faults.c)
set_target_properties(faults PROPERTIES ENABLE_EXPORTS ON)
add_executable(host host.c)
target_link_libraries(host PRIVATE OpenMP::OpenMP_C)
# The same with LLVM's OpenMP, which also answers GCC's calls.
find_library(YOKE_LIBOMP omp PATHS /usr/lib/llvm-22/lib)
if(YOKE_LIBOMP)
    add_executable(host_with_libomp host.c)
    set_source_files_properties(host.c PROPERTIES COMPILE_OPTIONS ${OpenMP_C_FLAGS})
    target_link_libraries(host_with_libomp PRIVATE test_fixture ${YOKE_LIBOMP})
endif()
add_executable(cuda_workload cuda/workload.c)
add_executable(cuda_first_run cuda/first_run.c)
add_executable(cuda_lost cuda/lost.c)
add_executable(cuda_neighbour cuda/neighbour.c ../devices/cuda/driver.c)
add_executable(cuda_roots cuda/roots.c)
add_library(fake_cuda MODULE cuda/fake/devices.c cuda/fake/graphics.c cuda/fake/kernels.c cuda/fake/memory.c cuda/fake/streams.c)
target_link_libraries(fake_cuda PRIVATE yoke_base)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake)

set(YOKE_GENERATED_SEED 1 CACHE STRING "The first seed of the generated test kernels")
set(YOKE_GENERATED_COUNT 40 CACHE STRING "How many test kernels to generate")
add_custom_command(OUTPUT generated_kernels.c DEPENDS generated/generate.py
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generated/generate.py
        ${YOKE_GENERATED_SEED} ${YOKE_GENERATED_COUNT} generated_kernels.c ${YOKE_CLANG})
set_source_files_properties(generated_kernels.c PROPERTIES COMPILE_OPTIONS "-w;-O0;-g0;-ffp-contract=off;-fwrapv")
add_executable(generated generated/main.c generated_kernels.c)

foreach(program api usm scenarios repetition mishaps jobs faults host maths generated cuda_workload cuda_first_run cuda_lost
        cuda_neighbour cuda_roots pixels)
    target_link_libraries(${program} PRIVATE test_fixture)
endforeach()

# For clang-tidy. test_code.py compiles it with cuda.h.
add_library(cuda_declarations OBJECT cuda/declarations.c)

# Always compiled, so that they do not rot; linked only where `./run fuzz` asks.
foreach(target binary cache footprint options print settings spirv)
    add_library(fuzz_${target} OBJECT fuzz/${target}.c)
    if(YOKE_SANITIZE MATCHES fuzzer)
        add_executable(yoke-fuzz-${target})
        target_link_libraries(yoke-fuzz-${target} PRIVATE fuzz_${target} yoke_core test_modules)
        target_link_options(yoke-fuzz-${target} PRIVATE -fsanitize=fuzzer)
        set_target_properties(yoke-fuzz-${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
    endif()
endforeach()

# Its malloc has to end in a jump, or the sanitizer takes the dynamic linker's blocks for leaks.
target_compile_options(faults PRIVATE -O2)

add_executable(launcher launcher.c)
target_link_libraries(launcher PRIVATE test_fixture)
