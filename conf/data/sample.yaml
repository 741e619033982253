# @package _global_
data:
  name: sample
