#include "tests/api/fixture.h"

/* An argument is a pattern for the names of the tests to run. */
int main(int count, char **words) {
    if (count > 1)
        cmocka_set_test_filter(words[1]);
    open_device();
    return RUN_SUITE(objects) + RUN_SUITE(buffers) + RUN_SUITE(events) + RUN_SUITE(programs) +
               RUN_SUITE(kernels) + RUN_SUITE(groups) + RUN_SUITE(numbers) + RUN_SUITE(images) +
               RUN_SUITE(sharing) + RUN_SUITE(devices) + RUN_SUITE(sequences) + RUN_SUITE(hot) +
               RUN_SUITE(merging) + RUN_SUITE(nvidia) + RUN_SUITE(queues) + RUN_SUITE(command_buffers) +
               RUN_SUITE(extensions) + RUN_SUITE(il) + RUN_SUITE(usm) >
           0;
}
