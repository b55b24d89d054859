"""Finds the Python in a reply."""

from redraft.forms.code import CodeForm
from redraft.forms.python.form import PythonForm, python_in
from redraft.forms.python.syntax import parse, parsed

__all__ = ["CodeForm", "PythonForm", "parse", "parsed", "python_in"]
