"""The recurrence and its adjoint as compiled kernels: one call fills a sentence's whole chart."""
