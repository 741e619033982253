"""Metrics, and a sweep's tables, significance test, figure and error browser."""
