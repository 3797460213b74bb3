add_library(yoke_memory STATIC copier.c copy_pool.c fills.c host.c node.c replica.c snapshot.c store.c)
target_link_libraries(yoke_memory PUBLIC yoke_base PRIVATE jemalloc m)
