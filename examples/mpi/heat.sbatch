#!/bin/sh
# sbatch heat.sbatch, from the folder that holds ./heat, with yoke on the PATH.
# For more nodes or GPUs, add options such as --nodes=4 --ntasks=8 --cpus-per-task=16 --gpus-per-task=1.
#SBATCH --job-name=heat
#SBATCH --ntasks=2
#SBATCH --time=5

# Since Slurm 22.05, srun does not take this over from sbatch.
export SRUN_CPUS_PER_TASK="${SLURM_CPUS_PER_TASK:-1}"
export YOKE_REPORT=heat-%r.json
srun --mpi=pmix yoke run -- ./heat
