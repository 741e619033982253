# @package _global_
# A Slurm job array. Needs the submitit extra; set hydra.launcher.partition for your site.
defaults:
  - override /hydra/launcher: submitit_slurm

threads: ${hydra:launcher.cpus_per_task}
hydra:
  launcher:
    cpus_per_task: 1
    mem_gb: 4
    timeout_min: 30
    array_parallelism: 64
    # A job that times out or is pre-empted is requeued, and resumes from its checkpoint.
    max_num_timeout: 20
    additional_parameters:
      requeue: true  # a site's default may forbid it
