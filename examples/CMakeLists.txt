find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
    add_executable(heat mpi/heat.c)
    target_link_libraries(heat PRIVATE MPI::MPI_C PkgConfig::OpenCL)
    set_target_properties(heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

add_executable(saxpy c/saxpy.c)
target_link_libraries(saxpy PRIVATE PkgConfig::OpenCL)
set_target_properties(saxpy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

pkg_check_modules(libpng IMPORTED_TARGET libpng)
if(libpng_FOUND)
    add_executable(particles gl/particles.c)
    target_link_libraries(particles PRIVATE PkgConfig::OpenCL PkgConfig::egl PkgConfig::gl PkgConfig::libpng)
    set_target_properties(particles PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

# For the compiler's and the linter's checks. A test builds it against an installation, as a user would.
add_library(example_module OBJECT module/serial.c)
