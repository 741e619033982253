# @package _global_
# The most accurate model that needs no download: see docs/model.md.
model:
  name: best
  width: 64
  hidden: 64
  dropout: 0.35
  word_dropout: 0.08
  rare_dropout: 0.3
  temperature: 1.0
  rerank: true
  merge_types: true
  trigger_bonus: 5.0
  rare_margin: null
  span_dropout: 0.25
  alignment_bonus: 5.0
optim:
  epochs: null
  lr: 0.004
  table_lr: 0.03
