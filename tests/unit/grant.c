#include "core/base/grant.h"

#include <unistd.h>

#include "core/base/install.h"

#include "tests/testing.h"

/* On a node of 64 GiB and 16 processors, of which the mask has `own` from `first`.  */
static struct yoke_grant grant_of(const char *root, unsigned first, unsigned own, char **variables) {
    struct yoke_surroundings surroundings = {root, .memory = 64 * YOKE_GIB};
    for (unsigned i = 0; i < 16; i++)
        CPU_SET(i, &surroundings.launchers_processors);
    for (unsigned i = first; i < first + own; i++)
        CPU_SET(i, &surroundings.processors);
    char **outer = environ;
    environ = variables;
    struct yoke_grant grant = yoke_grant_within(&surroundings);
    environ = outer;
    return grant;
}

#define GRANT_FROM(first, own, ...) grant_of("/absent", first, own, (char *[]){__VA_ARGS__, NULL})
#define GRANT(own, ...) GRANT_FROM(0, own, __VA_ARGS__)
#define SRUN(rank, size) "SLURM_LOCALID=" #rank, "SLURM_STEP_TASKS_PER_NODE=" #size
#define OPEN_MPI(rank, size) "OMPI_COMM_WORLD_LOCAL_RANK=" #rank, "OMPI_COMM_WORLD_LOCAL_SIZE=" #size

static void check_portion(struct yoke_portion portion, unsigned index, unsigned count) {
    assert_int_equal(portion.index, index);
    assert_int_equal(portion.count, count);
}

TEST(ranks_divide_a_mask_only_if_they_share_it) {
    struct yoke_grant unbound = GRANT(16, OPEN_MPI(2, 3));
    check_portion(unbound.of_processors, 2, 3);
    check_portion(unbound.of_gpus, 2, 3);
    assert_true(unbound.cores == 6 && !unbound.is_rationed);
    check_portion(GRANT(8, OPEN_MPI(1, 2)).of_processors, 0, 1);
    check_portion(GRANT(1, OPEN_MPI(1, 2)).of_processors, 0, 1);
    check_portion(GRANT_FROM(8, 8, OPEN_MPI(3, 5)).of_processors, 1, 2);
    check_portion(GRANT(8, OPEN_MPI(4, 5)).of_processors, 2, 3);
    check_portion(GRANT(16, "MPI_LOCALRANKID=1", "MPI_LOCALNRANKS=4").of_processors, 1, 4);
    check_portion(GRANT(16, OPEN_MPI(7, 2)).of_processors, 0, 1);
    check_portion(GRANT(16, OPEN_MPI(0, x)).of_processors, 0, 1);
    assert_int_equal(GRANT(16, OPEN_MPI(39, 40)).cores, 1);
}

TEST(slurm_is_obeyed_where_it_enforces_nothing) {
    for (int node = 0; node < 4; node++) {
        struct yoke_grant grant =
            GRANT(16, "SLURM_LOCALID=1", "SLURM_STEP_TASKS_PER_NODE=4(x2),2,8",
                  ((char *[]){"SLURM_NODEID=0", "SLURM_NODEID=1", "SLURM_NODEID=2", "SLURM_NODEID=3"})[node]);
        check_portion(grant.of_processors, 1, ((unsigned[]){4, 4, 2, 8})[node]);
    }
    struct yoke_grant grant = GRANT(16, "SLURM_CPUS_PER_TASK=3", "SLURM_MEM_PER_CPU=1024");
    assert_true(grant.cores == 3 && grant.is_rationed && grant.memory == 3 * YOKE_GIB);
    assert_string_equal(grant.cores_source, "SLURM_CPUS_PER_TASK");
    assert_false(GRANT(3, "SLURM_CPUS_PER_TASK=3").is_rationed);
    assert_int_equal(GRANT(16, "SLURM_MEM_PER_NODE=2048").memory, 2 * YOKE_GIB);
    assert_int_equal(GRANT(16, "SLURM_MEM_PER_NODE=0").memory, 64 * YOKE_GIB);
}

TEST(ranks_that_fill_each_socket_in_turn_divide_it) {
    check_portion(GRANT_FROM(0, 8, OPEN_MPI(0, 4)).of_processors, 0, 2);
    check_portion(GRANT_FROM(0, 8, OPEN_MPI(1, 4)).of_processors, 1, 2);
    check_portion(GRANT_FROM(8, 8, OPEN_MPI(2, 4)).of_processors, 0, 2);
    check_portion(GRANT_FROM(8, 8, OPEN_MPI(3, 4)).of_processors, 1, 2);
}

TEST(ranks_divide_the_memory) {
    assert_int_equal(GRANT(8, OPEN_MPI(1, 4)).memory, 16 * YOKE_GIB);
    assert_int_equal(GRANT(8, SRUN(1, 2), "SLURM_MEM_PER_NODE=2048").memory, YOKE_GIB);
    assert_int_equal(GRANT(8, SRUN(1, 2), "SLURM_MEM_PER_CPU=1024").memory, 8 * YOKE_GIB);
}

TEST(ranks_divide_the_gpus_unless_srun_has) {
    check_portion(GRANT(16, SRUN(1, 2), "SLURM_GPUS_PER_TASK=2").of_gpus, 0, 1);
    check_portion(GRANT(16, SRUN(1, 2), "SLURM_TRES_PER_TASK=cpu:4,gres/gpu:2").of_gpus, 0, 1);
    check_portion(GRANT(16, SRUN(1, 2), "SLURM_TRES_BIND=gres/gpu:per_task:2").of_gpus, 0, 1);
    check_portion(GRANT(16, SRUN(1, 2), "SLURM_GPUS_ON_NODE=4", "CUDA_VISIBLE_DEVICES=0,1").of_gpus, 0, 1);

    check_portion(GRANT(16, SRUN(1, 2), "SLURM_TRES_PER_TASK=cpu:4").of_gpus, 1, 2);
    check_portion(GRANT(16, SRUN(1, 2), "SLURM_GPUS_PER_TASK=2", "SLURM_GPU_BIND=none").of_gpus, 1, 2);
    check_portion(
        GRANT(16, SRUN(1, 2), "SLURM_TRES_PER_TASK=gres/gpu:2", "SLURM_TRES_BIND=gres/gpu:verbose,none")
            .of_gpus,
        1, 2);
    check_portion(
        GRANT(16, SRUN(1, 2), "SLURM_GPUS_PER_TASK=1", "SLURM_GPUS_ON_NODE=2", "CUDA_VISIBLE_DEVICES=0,1")
            .of_gpus,
        1, 2);
    check_portion(GRANT(16, OPEN_MPI(1, 2), SRUN(0, 1), "SLURM_GPUS_PER_TASK=2").of_gpus, 1, 2);
}

TEST(the_tightest_cgroup_of_either_version_counts) {
    char root[PATH_MAX];
    assert_true(yoke_install_path("tests/stored/cgroup-v2", root));
    struct yoke_grant grant = grant_of(root, 0, 16, (char *[]){NULL});
    assert_true(grant.cores == 4 && grant.is_rationed && grant.memory == 2 * YOKE_GIB);
    assert_int_equal(grant_of(root, 0, 16, (char *[]){OPEN_MPI(0, 2), NULL}).cores, 2);
    assert_true(yoke_install_path("tests/stored/cgroup-v1", root));
    grant = grant_of(root, 0, 16, (char *[]){NULL});
    assert_true(grant.cores == 1 && grant.memory == YOKE_GIB);
}

TEST(portions_cover_everything_and_none_is_empty) {
    for (unsigned total = 1; total < 20; total++)
        for (unsigned count = 1; count < 20; count++) {
            uint32_t covered = 0;
            for (unsigned index = 0, first = 0; index < count; index++) {
                unsigned size = yoke_portion_of((struct yoke_portion){index, count}, total, &first);
                uint32_t own = ((1U << size) - 1) << first;
                assert_true(size && (count > total || !(covered & own)));
                covered |= own;
            }
            assert_int_equal(covered, (1U << total) - 1);
        }
}

SUITE(grant, CASE(ranks_divide_a_mask_only_if_they_share_it), CASE(slurm_is_obeyed_where_it_enforces_nothing),
      CASE(ranks_that_fill_each_socket_in_turn_divide_it), CASE(ranks_divide_the_memory),
      CASE(ranks_divide_the_gpus_unless_srun_has), CASE(portions_cover_everything_and_none_is_empty),
      CASE(the_tightest_cgroup_of_either_version_counts))
