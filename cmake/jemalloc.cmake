# The distribution's libjemalloc uses static TLS and so cannot be loaded by dlopen, as an ICD always is.
# This builds a private static copy whose symbols cannot meet the host program's malloc.
include(ExternalProject)
set(YOKE_JEMALLOC_SOURCE "" CACHE PATH "A jemalloc 5 source tree; empty fetches the distribution's")

set(root ${CMAKE_BINARY_DIR}/jemalloc)
if(YOKE_JEMALLOC_SOURCE)
    set(origin SOURCE_DIR ${YOKE_JEMALLOC_SOURCE})
else()
    set(origin SOURCE_DIR ${root}/source
        DOWNLOAD_COMMAND ${CMAKE_CURRENT_LIST_DIR}/fetch-jemalloc.sh ${root}/source)
endif()
if(YOKE_BASE_BUILD)
    set(root ${YOKE_BASE_BUILD}/jemalloc)
    add_custom_target(jemalloc_build)
else()
    ExternalProject_Add(jemalloc_build
        PREFIX ${root} BINARY_DIR ${root}/build ${origin}
        CONFIGURE_COMMAND <SOURCE_DIR>/configure --with-jemalloc-prefix=yoke_je_ --with-private-namespace=yoke_
            --disable-initial-exec-tls --disable-cxx --disable-stats --disable-doc "EXTRA_CFLAGS=-O2 -g0"
        BUILD_COMMAND make -j2 lib/libjemalloc_pic.a
        INSTALL_COMMAND ${CMAKE_COMMAND} -E copy <SOURCE_DIR>/COPYING <BINARY_DIR>
        BUILD_BYPRODUCTS ${root}/build/lib/libjemalloc_pic.a
        LOG_DOWNLOAD ON LOG_CONFIGURE ON LOG_BUILD ON LOG_OUTPUT_ON_FAILURE ON)
endif()

file(MAKE_DIRECTORY ${root}/build/include)
add_library(jemalloc STATIC IMPORTED)
set_target_properties(jemalloc PROPERTIES
    IMPORTED_LOCATION ${root}/build/lib/libjemalloc_pic.a
    INTERFACE_INCLUDE_DIRECTORIES ${root}/build/include)
add_dependencies(jemalloc jemalloc_build)
