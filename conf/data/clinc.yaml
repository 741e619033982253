# @package _global_
data:
  name: clinc
