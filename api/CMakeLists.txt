add_library(yoke SHARED
    absent.c buffer.c context.c device.c device_info.c enqueue.c enqueue_buffer.c enqueue_kernel.c event.c icd.c
    kernel.c memory.c platform.c program.c program_info.c query.c queue.c report.c
    enqueue_image.c image.c pipe.c sampler.c spirv.c svm.c usm.c command_buffer.c mutable_dispatch.c record.c gl.c)
target_link_libraries(yoke PRIVATE yoke_core)
yoke_guest_library(yoke)
file(GENERATE OUTPUT ${CMAKE_BINARY_DIR}/vendors/yoke.icd CONTENT "$<TARGET_FILE:yoke>\n")

add_subdirectory(cli)

# What `yoke run` shows to ICD loaders. It names no absolute path, so the installation can move.
file(WRITE ${YOKE_PRIVATE_DIRECTORY}/vendors/yoke.icd "libyoke.so\n")
file(CREATE_LINK ../../libyoke.so ${YOKE_PRIVATE_DIRECTORY}/vendors/libyoke.so SYMBOLIC)
