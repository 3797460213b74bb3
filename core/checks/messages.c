#include "core/checks/checks.h"

#include "core/routine.h"
#include "scheduler/report/report.h"

enum { LONGEST_QUOTED = 200 };

void yoke_name_argument(const struct yoke_kernel_facts *facts, uint32_t index, struct yoke_bytes *text) {
    const char *name = yoke_facts_text(facts, yoke_facts_argument(facts, index)->name);
    yoke_bytes_print(text, "%.200s%sargument %u%s", name, *name ? " (" : "", index, *name ? ")" : "");
}

cl_int yoke_tell_stray(struct yoke_routine *routine, const struct yoke_bytes *deed, struct yoke_slice file,
                       uint32_t line, cl_int status) {
    struct yoke_slice quoted =
        yoke_slice_line(yoke_source_text(routine->source), file.size ? 0 : line, LONGEST_QUOTED);
    struct yoke_bytes text = {0};
    yoke_bytes_print(&text, "%.200s %s", yoke_facts_text(routine->facts, routine->facts->name),
                     deed->data ? deed->data : "is out of bounds");
    if (line)
        yoke_bytes_print(&text, "\n  %.*s%sline %u%s%.*s", (int)file.size, file.size ? file.data : "",
                         file.size ? ", " : "", line, quoted.size ? ": " : "", (int)quoted.size,
                         quoted.size ? quoted.data : "");
    if (status == CL_SUCCESS)
        yoke_log(YOKE_LOG_ERROR, "%s", text.data ? text.data : "");
    else
        yoke_fail(status, "%s", text.data ? text.data : "");
    yoke_bytes_finish(&text);
    yoke_report_stray(&routine->history->kernel, yoke_slice_of(deed), file, line);
    return status;
}
