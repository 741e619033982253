# @package _global_
# One job a CPU of a Ray cluster. Needs the ray extra, and a directory that all nodes share.
# With no address, xlsp starts a local cluster on loopback. To join a cluster, set
# hydra.launcher.ray.init.address=auto.
defaults:
  - override /hydra/launcher: ray

threads: 1
hydra:
  launcher:
    ray:
      init:
        include_dashboard: false
      remote:
        num_cpus: 1
