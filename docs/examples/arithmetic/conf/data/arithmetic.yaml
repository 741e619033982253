# @package _global_
data:
  name: files
  train: train.tsv
  dev: dev.tsv
  domain:
    _target_: arithmetic.ModularArithmetic
    modulus: 12
