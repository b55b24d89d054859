"""The options that many commands share, and that are no settings."""

from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(help="Print JSON.")]
Quiet = Annotated[bool, Parameter(name=["--quiet", "-q"], help="Show no progress.")]
