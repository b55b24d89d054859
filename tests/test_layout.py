"""The shape of the source, which the import layers in pyproject.toml do not cover."""

import graphlib
from collections import Counter
from pathlib import Path

import grimp

import redraft

SOURCE, TESTS = Path(redraft.__file__).parent, Path(__file__).parent


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("redraft", cache_dir=None)
    graph.remove_import(importer="redraft.core.records.result", imported="redraft.report.html")  # For Jupyter.
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_no_three_files_in_a_folder_share_a_prefix():
    prefixes = Counter((file.parent, file.stem.partition("_")[0]) for file in SOURCE.rglob("[a-z]*.py"))
    assert [prefix for prefix, count in prefixes.items() if count > 2] == []


def test_each_folder_of_tests_is_a_folder_of_the_source():
    folders = {file.parent.relative_to(TESTS) for file in TESTS.rglob("test_*.py")}
    assert [folder for folder in folders if not (SOURCE / folder).is_dir()] == []
