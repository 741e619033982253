# @package _global_
# The authors' procedure: L-BFGS for the linear part, then full-batch Adam for the window network alone.
optim:
  name: paper
  lr: 0.001
model:
  dropout: 0.0
  word_dropout: 0.0
  decoding: viterbi
  temperature: 1.0
