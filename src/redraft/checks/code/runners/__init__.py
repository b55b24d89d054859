"""The programs that run tests beside a draft, inside the sandbox.

They are loaded by path or copied into the scratch folder, so they import one another relatively and nothing
else from redraft.
"""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 - this may be the project's Python
    sys.exit(f"{sys.executable} is older than Python 3.10. Use a command instead, such as 'python -m pytest'.")
