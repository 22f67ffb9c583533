import pytest
from jinja2 import nodes

from reportgen.render.templating import environment
from reportgen.resources import TEMPLATES


def own_names(node, context):
    """Outside the blocks within it."""
    for child in node.iter_child_nodes():
        if isinstance(child, nodes.Name) and child.ctx in context:
            yield child.name
        elif not isinstance(child, nodes.Block):
            yield from own_names(child, context)


@pytest.mark.parametrize("name", ["base.html", "engine.html", "fleet.html", "dossier.html"])
def test_no_block_uses_a_name_that_another_sets(name):
    """Jinja hides it, which shows only when some run takes that branch."""
    blocks = list(environment("en").parse((TEMPLATES / name).read_text()).find_all(nodes.Block))
    defined = {block.name: set(own_names(block, ("store", "param"))) for block in blocks}
    for block in blocks:
        elsewhere = set().union(*defined.values()) - defined[block.name]
        assert not elsewhere & set(own_names(block, ("load",))), block.name
