# @package _global_
model:
  name: dot
  scorer:
    _target_: arithmetic.DotProductScorer
    dimension: 16
