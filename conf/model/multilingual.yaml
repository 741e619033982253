# @package _global_
# model=best over a pretrained encoder, for languages that training lacks: see docs/multilingual.md.
rank: 0
model:
  name: multilingual
  encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  encoder_layers: 9
  encoder_cased: true
  width: 96
  hidden: 48
  dropout: 0.3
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
  lr: 0.002
  table_lr: 0.015
