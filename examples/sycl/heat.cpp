// Steps the heat equation on a rod in shared memory, sums it with a reduction, and checks both on the host.
#include <cmath>
#include <cstdio>
#include <sycl/sycl.hpp>
#include <vector>

constexpr size_t cells = 100003;
constexpr int steps = 20;

static double stepped(const double *rod, size_t i) {
    return i == 0 || i == cells - 1 ? rod[i] : 0.5 * rod[i] + 0.25 * (rod[i - 1] + rod[i + 1]);
}

int main() {
    sycl::queue queue(sycl::property::queue::in_order{});
    double *rod = sycl::malloc_shared<double>(cells, queue);
    double *next = sycl::malloc_device<double>(cells, queue);
    double *total = sycl::malloc_shared<double>(1, queue);
    for (size_t i = 0; i < cells; i++)
        rod[i] = static_cast<double>(i % 100);
    *total = 0;
    std::vector<double> expected(rod, rod + cells);

    for (int step = 0; step < steps; step += 2) {
        queue.parallel_for(cells, [=](size_t i) { next[i] = stepped(rod, i); });
        queue.parallel_for(cells, [=](size_t i) { rod[i] = stepped(next, i); });
    }
    queue.parallel_for(sycl::range(cells), sycl::reduction(total, sycl::plus<>()),
                       [=](sycl::id<1> i, auto &sum) { sum += rod[i]; });
    queue.wait_and_throw();

    for (int step = 0; step < steps; step++) {
        std::vector<double> before = expected;
        for (size_t i = 0; i < cells; i++)
            expected[i] = stepped(before.data(), i);
    }
    double sum = 0;
    bool isRight = true;
    for (size_t i = 0; i < cells; i++) {
        sum += expected[i];
        isRight &= std::abs(rod[i] - expected[i]) < 1e-9;
    }
    isRight &= std::abs(*total - sum) < 1e-9 * sum;
    std::printf("%s: the result is %s\n", queue.get_device().get_info<sycl::info::device::name>().c_str(),
                isRight ? "right" : "WRONG");
    for (double *allocation : {rod, next, total})
        sycl::free(allocation, queue);
    return !isRight;
}
