"""SQL queries as terms. Only `notation` can be imported without importing sqlglot."""
