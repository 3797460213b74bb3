add_library(yoke_core STATIC
    command_buffer.c playback.c
    binary.c bindings.c build.c command.c context.c device.c event.c hot.c il.c image.c kernel.c native.c partition.c sampler.c svm.c variables.c
    memory_object.c ndrange.c object.c platform.c print.c
    program.c queue.c routine.c
    checks/messages.c checks/proof.c checks/twin.c journal.c source.c
    fusion/fused.c fusion/link.c fusion/window.c
    gl/egl.c gl/fence.c gl/formats.c gl/glx.c gl/memory.c gl/objects.c gl/share.c gl/staging.c)
target_link_libraries(yoke_core PUBLIC yoke_scheduler yoke_devices yoke_compiler_client m)
