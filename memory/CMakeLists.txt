add_library(yoke_memory STATIC copier.c crew.c host.c node.c snapshot.c store.c)
target_link_libraries(yoke_memory PUBLIC yoke_base PRIVATE jemalloc m)
