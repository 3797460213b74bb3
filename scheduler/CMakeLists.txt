add_library(yoke_scheduler STATIC
    constraint.c lock.c machine.c
    report/document.c report/report.c report/trace.c
    graph/events.c graph/graph.c graph/order.c
    footprint/evaluator.c footprint/footprint.c footprint/linear.c
    plan/access.c plan/cut.c plan/placement.c plan/resident.c plan/shapes.c plan/windows.c
    model/cost.c model/demand.c model/history.c model/iterations.c model/link.c
    execute/eviction.c execute/merge.c execute/moves.c execute/piece.c execute/pipeline.c execute/printing.c
    execute/probation.c execute/reservation.c execute/self_schedule.c execute/space.c execute/stream.c
    policy/adaptive.c policy/choice.c policy/place.c policy/trials.c
    commands/housekeeping.c commands/launch.c commands/services.c commands/start.c commands/transfer.c)
target_link_libraries(yoke_scheduler PUBLIC yoke_memory PkgConfig::jansson PRIVATE m)
