# @package _global_
data:
  name: files
