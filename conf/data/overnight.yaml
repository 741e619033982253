# @package _global_
data:
  name: overnight
  split: calendar  # or blocks
