add_library(yoke_scheduler STATIC
    constraint.c lock.c machine.c
    report/document.c report/report.c report/trace.c
    graph/events.c graph/graph.c graph/order.c
    footprint/bounds.c footprint/evaluator.c footprint/footprint.c footprint/linear.c footprint/ownership.c footprint/sweep.c
    footprint/pixels.c footprint/reals.c
    plan/access.c plan/extents.c plan/placement.c plan/plan.c plan/progress.c plan/resident.c plan/shapes.c plan/sweep.c plan/windows.c
    execute/eviction.c execute/executor.c execute/merge.c execute/moves.c execute/paging.c execute/piece.c execute/preparation.c
    execute/printing.c execute/probation.c execute/reservation.c execute/space.c execute/stream.c
    policy/chunks.c policy/estimate.c policy/iterations.c policy/model.c policy/policy.c policy/rule.c
    policy/simulator.c
    commands/history.c commands/housekeeping.c commands/launch.c commands/learning.c commands/place.c commands/policies.c
    commands/services.c commands/start.c commands/transfer.c commands/workload.c)
target_link_libraries(yoke_scheduler PUBLIC yoke_memory PkgConfig::jansson PRIVATE m)
