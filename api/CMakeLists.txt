add_library(yoke SHARED
    absent.c buffer.c context.c device.c device_info.c enqueue.c enqueue_buffer.c enqueue_kernel.c event.c icd.c
    kernel.c memory.c platform.c program.c program_info.c query.c queue.c)
target_link_libraries(yoke PRIVATE yoke_core)
yoke_guest_library(yoke)
file(GENERATE OUTPUT ${CMAKE_BINARY_DIR}/vendors/yoke.icd CONTENT "$<TARGET_FILE:yoke>\n")

add_executable(yoke_cli cli/info.c cli/main.c cli/run.c)
target_link_libraries(yoke_cli PRIVATE yoke_base ${CMAKE_DL_LIBS})
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke)
add_dependencies(yoke_cli yoke yoke-compiler module_cpu module_cuda)
