# @package _global_
data:
  name: cogs
