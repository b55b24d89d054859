"""The inside of the Linux sandbox.

A server forks a warden for each run, and the warden forks the command. Three layers hold the command:
Landlock for files, seccomp for the system calls that Landlock does not govern, and ptrace, by which the
warden knows every process and the kernel ends them all if the warden dies.

The server loads this package by its path, so its modules import one another relatively and nothing else
from redraft.
"""
