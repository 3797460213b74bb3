set(YOKE_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "The prefix of LLVM, Clang and lld 22")
set(YOKE_LIBCLC /usr/lib/clc/nvptx64--.bc CACHE FILEPATH "libclc 22's target-neutral bitcode")
find_program(YOKE_CLANG clang PATHS ${YOKE_LLVM_ROOT}/bin NO_DEFAULT_PATH REQUIRED)
foreach(library LLVM clang-cpp lldELF lldCommon)
    find_library(YOKE_LIBRARY_${library} ${library} PATHS ${YOKE_LLVM_ROOT}/lib NO_DEFAULT_PATH REQUIRED)
endforeach()
set(opencl_header ${YOKE_LLVM_ROOT}/lib/clang/22/include/opencl-c-base.h)

foreach(library all edges half)
    set(source ${CMAKE_SOURCE_DIR}/compiler/builtins/${library}.cl)
    set(${library} ${CMAKE_CURRENT_BINARY_DIR}/${library}.bc)
    add_custom_command(OUTPUT ${${library}} DEPENDS ${source} DEPFILE ${${library}}.d
        COMMAND ${YOKE_CLANG} --target=spir64 -cl-std=CL3.0 -cl-no-stdinc -include opencl-c.h
            -O2 -Xclang -disable-llvm-passes -Wall -Werror
            -Wno-parentheses -Wno-shift-op-parentheses -cl-fp32-correctly-rounded-divide-sqrt -fno-strict-aliasing
            -fno-strict-float-cast-overflow -I ${CMAKE_SOURCE_DIR} -MD -MF ${${library}}.d
            -emit-llvm -c ${source} -o ${${library}})
endforeach()
set_source_files_properties(embedded.S PROPERTIES
    OBJECT_DEPENDS "${all};${edges};${half};${YOKE_LIBCLC};${opencl_header}"
    COMPILE_DEFINITIONS "BUILTINS=\"${all}\";EDGES=\"${edges}\";HALF=\"${half}\";LIBCLC=\"${YOKE_LIBCLC}\";HEADER=\"${opencl_header}\"")

add_custom_command(OUTPUT spirv_names.inc DEPENDS spirv/names.py
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/spirv/names.py ${YOKE_SPIRV_HEADERS}/spirv/unified1 spirv_names.inc)

add_executable(yoke-compiler
    aliases.cpp approximate.cpp atomics.cpp components.cpp conversions.cpp embedded.S entry.cpp escapes.cpp expressions.cpp
    facts.cpp footprint.cpp frontend.cpp fuse.cpp helpers.cpp importer.cpp inlining.cpp instructions.cpp intrinsics.cpp ir.cpp limits.cpp link.cpp lock_step.cpp
    machine.cpp main.cpp main_loop.cpp index_tables.cpp operations.cpp options.cpp origin.cpp pin.cpp pixels.cpp pointers.cpp printf.cpp recursion.cpp relaxed.cpp variables.cpp wide.cpp wrap.cpp
    cpu/accesses.cpp cpu/atomics.cpp cpu/barriers.cpp cpu/calls.cpp cpu/chains.cpp cpu/deferral.cpp cpu/driver.cpp cpu/flow.cpp cpu/forms.cpp cpu/generate.cpp cpu/lanes.cpp
    cpu/guards.cpp cpu/library.cpp cpu/locks.cpp cpu/private.cpp cpu/records.cpp cpu/scalarise.cpp cpu/shapes.cpp cpu/shared_object.cpp cpu/spaces.cpp
    cpu/sub_groups.cpp cpu/vectorise.cpp cpu/widen.cpp
    ptx/arithmetic.cpp ptx/arrays.cpp ptx/atomics.cpp ptx/batches.cpp ptx/coarsen.cpp ptx/formats.cpp
    ptx/generate.cpp ptx/masks.cpp ptx/optimise.cpp ptx/streams.cpp ptx/text.cpp
    spirv/arithmetic.cpp spirv/atomics.cpp spirv/builtins.cpp spirv/composites.cpp spirv/conversions.cpp spirv/functions.cpp
    spirv/groups.cpp spirv/images.cpp spirv/kernels.cpp spirv/library.cpp spirv/loops.cpp spirv/memory.cpp spirv/module.cpp spirv/pipes.cpp
    spirv/types.cpp spirv/values.cpp spirv_names.inc)
target_include_directories(yoke-compiler SYSTEM PRIVATE ${YOKE_LLVM_ROOT}/include ${CMAKE_CURRENT_BINARY_DIR})
target_sources(yoke-compiler PRIVATE checked_loops.cpp checks.cpp)
target_precompile_headers(yoke-compiler PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/llvm.h>")
target_link_libraries(yoke-compiler PRIVATE yoke_protocol ${YOKE_LIBRARY_lldELF} ${YOKE_LIBRARY_lldCommon}
    ${YOKE_LIBRARY_clang-cpp} ${YOKE_LIBRARY_LLVM} z zstd)
set_target_properties(yoke-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${YOKE_PRIVATE_DIRECTORY}
    INSTALL_RPATH ${YOKE_LLVM_ROOT}/lib BUILD_WITH_INSTALL_RPATH ON)
