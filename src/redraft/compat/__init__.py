"""Four other libraries' APIs on redraft's engine. Each translates arguments and results, and holds no loop."""

from redraft.compat.common.facade import CheckError

__all__ = ["CheckError"]
