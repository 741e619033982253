# @package _global_
# submitit's local executor, to try a small Slurm sweep without Slurm. It starts all jobs at once.
defaults:
  - override /hydra/launcher: submitit_local

threads: 1
hydra:
  launcher:
    timeout_min: 30
