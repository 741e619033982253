# @package _global_
# One job a core on this machine, each with one thread. Needs the joblib extra.
defaults:
  - override /hydra/launcher: joblib

threads: 1
hydra:
  launcher:
    n_jobs: -1
    batch_size: 1
