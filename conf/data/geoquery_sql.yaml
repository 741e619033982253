# @package _global_
data:
  name: geoquery_sql
