# @package _global_
# HT-d (nn+o). J=null and rank=0 give the three smaller models.
model:
  name: paper
