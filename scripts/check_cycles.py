"""Fails if modules import each other in a circle, even from inside a function. import-linter sees only folders."""

from graphlib import TopologicalSorter

import grimp

graph = grimp.build_graph("reportgen")
# The top module imports the public names for type checkers only.
imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules - {"reportgen"}}
TopologicalSorter(imports).prepare()
print("No module is part of an import cycle.")
