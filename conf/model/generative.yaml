# @package _global_
# HT-g, the paper's generative baseline, trained by EM.
model:
  name: generative
  temperature: 1.0
optim:
  iterations: 30
