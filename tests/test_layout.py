"""The source can be read in order: no import cycles, no class name with two meanings, and the code
that exists for speed alone is reached only through its own package.
"""

import ast
from collections import defaultdict
from pathlib import Path

import networkx as nx

import kit

ROOT = Path(kit.__file__).parents[1]
TREES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_text("utf-8")
    )
    for file in (ROOT / "kit").rglob("*.py")
}


def imports():
    """Each pair of a module and one that it imports, also inside a function or only for types."""
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module in TREES:
                for name in node.names:
                    submodule = f"{node.module}.{name.name}"
                    yield module, submodule if submodule in TREES else node.module


def test_no_files_import_each_other_in_a_cycle():
    graph = nx.DiGraph(imports())
    assert graph.has_edge("kit.dtmc.chain", "kit.markov.chain")
    assert [part for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_a_private_module_is_imported_only_by_its_own_package():
    private = [(module, imported) for module, imported in imports() if "._" in imported]
    assert private
    assert [(a, b) for a, b in private if a.split(".")[1] != b.split(".")[1]] == []


def test_a_class_name_has_one_meaning():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    # kit.exercises and kit.smoothed each have a public Prediction.
    assert {name for name, modules in homes.items() if len(modules) > 1} == {"Prediction"}
