# @package _global_
data:
  name: jobs
  unordered: [intersect]
