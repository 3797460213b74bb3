add_library(yoke_devices STATIC loader.c)
target_link_libraries(yoke_devices PUBLIC yoke_base ${CMAKE_DL_LIBS})

function(yoke_module name)
    add_library(module_${name} MODULE ${ARGN})
    target_link_libraries(module_${name} PRIVATE yoke_base ${CMAKE_DL_LIBS})
    set_target_properties(module_${name} PROPERTIES
        PREFIX "" OUTPUT_NAME device-${name} LIBRARY_OUTPUT_DIRECTORY ${YOKE_PRIVATE_DIRECTORY})
    yoke_guest_library(module_${name})
endfunction()

yoke_module(cpu cpu/autotuner.c cpu/image.c cpu/kernel.c cpu/module.c cpu/openmp.c cpu/team.c cpu/tiles.c cpu/topology.c)
target_link_libraries(module_cpu PRIVATE OpenMP::OpenMP_C PkgConfig::hwloc )
yoke_module(cuda cuda/compute.c cuda/context.c cuda/driver.c cuda/engine.c cuda/gather.c cuda/graphics.c cuda/kernel.c cuda/nearest.c cuda/partition.c cuda/peers.c cuda/replay.c cuda/staging.c cuda/stream.c cuda/memory.c cuda/module.c cuda/textures.c cuda/transfer.c cuda/watcher.c)
target_link_libraries(module_cuda PRIVATE PkgConfig::hwloc)
