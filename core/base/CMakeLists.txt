add_library(yoke_base STATIC bytes.c file.c gang.c grant.c install.c launcher.c lock.c log.c region.c settings.c strips.c thread.c worker.c
    account.c timeline.c userfault.c)
target_link_libraries(yoke_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
