# @package _global_
data:
  name: mtop_json
