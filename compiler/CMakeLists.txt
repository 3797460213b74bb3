add_library(yoke_protocol STATIC protocol.c)
target_link_libraries(yoke_protocol PUBLIC yoke_base)

add_library(yoke_compiler_client STATIC cache.c client.c process.c)
target_link_libraries(yoke_compiler_client PUBLIC yoke_protocol)

add_subdirectory(llvm)
