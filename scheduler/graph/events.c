#include "scheduler/graph/events.h"

#include "core/base/arithmetic.h"

/* The thread that issues a copy may make some or all of it. */
struct yoke_scope yoke_step_enter_issue(const struct yoke_step *step) {
    if (step->is_piece && step->device->caps.type != CL_DEVICE_TYPE_GPU)
        return yoke_report_enter_command(step->task->kernel, YOKE_IN_CPU_LAUNCH);
    return yoke_report_enter_command(step->task->kernel, step->quoted_verb ? YOKE_IN_TRANSFER : YOKE_IN_HOST);
}

struct yoke_scope yoke_step_enter_end(const struct yoke_step *step) {
    const struct yoke_work *work = &step->work;
    if (work->started && work->started < work->ended) {
        yoke_account_work(step->quoted_verb ? YOKE_IN_TRANSFER : YOKE_IN_KERNEL,
                          (struct yoke_range){work->started, work->ended});
        if (step->quoted_verb)
            yoke_report_link_time(step->source, step->destination, work);
    }
    return yoke_report_enter_command(step->task->kernel, YOKE_IN_HOST);
}

void yoke_step_trace(const struct yoke_step *step, cl_int status) {
    struct yoke_trace_event event = {step->serial,           step->task->serial,
                                     step->causes,           step->work.started,
                                     step->work.ended,       .has_failed = status != CL_SUCCESS,
                                     .source = step->source, .destination = step->destination};
    if (step->work.ended && step->is_piece) {
        event.quoted_name = yoke_report_quoted_name(step->task->kernel);
        event.amount = yoke_product(step->piece.group_count);
        event.member = step->subject;
        event.joining = step->piece.joining;
    } else if (step->work.ended && step->quoted_verb) {
        event.quoted_name = step->quoted_verb;
        event.amount = step->copy.size;
    }
    yoke_trace_record(&event);
}
