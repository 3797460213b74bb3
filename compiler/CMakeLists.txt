add_library(yoke_protocol STATIC protocol.c)
target_link_libraries(yoke_protocol PUBLIC yoke_base)

add_library(yoke_compiler_client STATIC cache.c client.c process.c)
target_link_libraries(yoke_compiler_client PUBLIC yoke_protocol)

if(YOKE_BASE_BUILD)
    file(MAKE_DIRECTORY ${YOKE_PRIVATE_DIRECTORY})
    file(CREATE_LINK ${YOKE_BASE_BUILD}/lib/yoke/yoke-compiler ${YOKE_PRIVATE_DIRECTORY}/yoke-compiler SYMBOLIC)
    add_custom_target(yoke-compiler)
else()
    add_subdirectory(llvm)
endif()
