# @package _global_
data:
  name: top
