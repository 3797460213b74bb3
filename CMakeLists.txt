cmake_minimum_required(VERSION 3.25)
project(Yoke VERSION 0.1.0 LANGUAGES C CXX ASM)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Assertions state our own invariants and stay on in every build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O1 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build folder has the layout of an installation: every part finds the others by relative paths.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(YOKE_PRIVATE_DIRECTORY ${CMAKE_BINARY_DIR}/lib/yoke)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Werror>"
    "$<$<COMPILE_LANGUAGE:C>:-Wshadow;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>")
add_compile_definitions(_GNU_SOURCE CL_TARGET_OPENCL_VERSION=300 YOKE_VERSION="${PROJECT_VERSION}")
foreach(version 1_0 1_1 1_2 2_0 2_1 2_2)
    add_compile_definitions(CL_USE_DEPRECATED_OPENCL_${version}_APIS)
endforeach()
include_directories(${CMAKE_SOURCE_DIR})

set(YOKE_SANITIZE "" CACHE STRING "Sanitizers for the C code, as -fsanitize= takes them")
set(YOKE_BASE_BUILD "" CACHE PATH "A finished build folder whose yoke-compiler and jemalloc this one borrows")
if(YOKE_SANITIZE)
    add_compile_definitions(YOKE_CHECKS_LOCKS)
    add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=${YOKE_SANITIZE};-fno-sanitize-recover=all;-O1>")
    add_link_options("$<$<LINK_LANGUAGE:C>:-fsanitize=${YOKE_SANITIZE}>")
endif()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
foreach(package hwloc jansson libxxhash cmocka OpenCL egl gl x11)
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
endforeach()
find_package(Python3 REQUIRED)
find_path(YOKE_SPIRV_HEADERS spirv/unified1/spirv.core.grammar.json REQUIRED DOC "The folder that has Khronos's spirv/")
include_directories(SYSTEM ${YOKE_SPIRV_HEADERS})
include(cmake/jemalloc.cmake)

# A library that is loaded into other people's processes: it exports only what it marks, and stays
# mapped after dlclose because its threads outlive any one handle.
function(yoke_guest_library target)
    target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:--exclude-libs,ALL
        LINKER:-Bsymbolic LINKER:-z,now)
endfunction()

enable_testing()
foreach(folder core/base compiler devices memory scheduler core api bench examples tests)
    add_subdirectory(${folder})
endforeach()
if(NOT YOKE_BASE_BUILD)
    include(cmake/install.cmake)
endif()
