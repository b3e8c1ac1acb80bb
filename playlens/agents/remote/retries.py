"""Whether a remote agent may try a failed request again. Live play turns this off on its own threads."""

from contextvars import ContextVar

retries_allowed: ContextVar[bool] = ContextVar("retries_allowed", default=True)
