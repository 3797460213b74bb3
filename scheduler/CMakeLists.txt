add_library(yoke_scheduler STATIC
    cost.c evaluator.c footprint.c graph.c history.c launch.c linear.c machine.c moves.c placement.c policy.c report.c transfer.c)
target_link_libraries(yoke_scheduler PUBLIC yoke_memory PRIVATE PkgConfig::jansson)
