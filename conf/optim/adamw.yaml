# @package _global_
# All weights together, in small batches.
optim:
  name: adamw
