"""The options of the service."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ServiceSettings:
    host: str = "127.0.0.1"
    port: int = 8000  # 0 takes a free one
    allowed_hosts: tuple[str, ...] = ()
    worker_count: int = 2
    max_body_bytes: int = 1 << 20
    max_queue_length: int = 256  # in requests
    watch: bool = True  # reload when the saved model changes
    log_sentences: bool = False
    suggestions: tuple[str, ...] | None = None  # None: those that are generated from the model
