"""The programs that run tests beside a draft, inside the sandbox.

They are loaded by path or copied into the scratch folder, so they import one another relatively and nothing
else from redraft.
"""
