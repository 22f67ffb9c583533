import os
import subprocess
import sys

import pytest
from jinja2 import nodes
from PIL import Image

from reportgen.errors import InputError
from reportgen.render.documents import render_engine
from reportgen.render.readiness import check_ready
from reportgen.render.templating import environment
from reportgen.render.themes.look import load_look
from reportgen.resources import TEMPLATES
from tests.render import cases
from tests.render.reading import pages, visible_text

EXTENDS = '{% extends "default/engine.html" %}\n'


def look_with(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return load_look(templates=folder)


def test_single_blocks_and_styles_are_overridden(tmp_path):
    files = {
        "engine.html": EXTENDS + "{% block next_steps %}{{ super() }}<p>Call about {{ report.engine }}.{% endblock %}",
        "base.html": '{% extends "default/base.html" %}{% block notice %}Company confidential.{% endblock %}',
        "custom.css": "h1 { text-transform: uppercase }",
    }
    look = look_with(tmp_path, files)
    check_ready(look, ["en", "es"], ["html", "pdf"])
    case = cases.renamed(cases.engine_case("normal"), "<i>7")
    rendered = render_engine(cases.context(templates=look.templates), case)
    for text in (visible_text(rendered["report.html"]), pages(rendered["report.pdf"])[0]):
        assert "routine monitoring. Call about <i>7." in text
        assert "Company confidential." in text
    assert "ENGINE <I>7" in pages(rendered["report.pdf"])[0]


def block(content):
    return EXTENDS + "{% block notes %}\n" + content + "\n{% endblock %}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("engine.html", block("{{ report.engine }"), "line 3: unexpected '}'"),
        ("engine.html", block("{{ report.engine|shout }}"), "line 3: No filter named 'shout'"),
        ("engine.html", block("{{ report.serial }}"), "line 3: .*no attribute 'serial'"),
        ("engine.html", block("{% if is_pdf %}{{ serial }}{% endif %}"), "line 3: .*'serial' is undefined"),
        ("engine.html", block("{{ report.__class__.__name__ }}"), "line 3: SecurityError"),
        ("engine.html", block("{{ run.sources.clear() }}"), "line 3: SecurityError"),
        ("engine.html", block('{% include "../pyproject.toml" %}'), "line 3: there is no template"),
        ("engine.html", EXTENDS + "{% block note %}{% endblock %}", "line 2: there is no block 'note'.* notes,"),
        ("engine.html", '{% extends "engine.html" %}', 'line 1: it extends itself. Extend "default/engine.html"'),
        ("fleet.html", "\n{{ report.engines[0].serial }}", "line 2: .*no attribute 'serial'"),
        ("unused.html", "\n{% if %}", "line 2: Expected an expression"),
        ("locale/es/own.po", '\nmsgid "Engine %(id)s"\nmsgstr "Motor %(name)s"', "line 2: .*placeholder"),
        ("locale/es/own.po", 'msgid "Engine"\nmsgstr "Motor"\nwhat', "line 3: .*gettext syntax"),
    ],
)
def test_a_broken_template_is_named_with_its_line_before_the_work(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"^Template {name}, {message}"):
        check_ready(look_with(tmp_path, {name: content}), ["es"], ["html", "pdf"])


def test_a_template_cannot_make_an_array_write_a_file(tmp_path):
    pixels = "report.evidence.heatmaps.panels[0].shapes[0].pixels"
    look = look_with(tmp_path, {"engine.html": block(f"{{{{ {pixels}.tofile('{tmp_path}/written') }}}}")})
    with pytest.raises(InputError, match="SecurityError"):
        render_engine(cases.context(templates=look.templates), cases.engine_case("alert"))
    assert not (tmp_path / "written").exists()


def test_a_link_out_of_the_template_folder_is_refused(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (tmp_path / "look").mkdir()
    (tmp_path / "look/engine.html").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match="outside the template folder"):
        load_look(templates=tmp_path / "look")


def test_a_bad_look_is_refused_with_the_cause(tmp_path):
    (tmp_path / "logo.png").write_text("not a picture")
    (tmp_path / "logo.svg").write_text("<html/>")
    for options, message in (
        ({"logo": tmp_path / "absent.png"}, "Cannot read .*absent.png"),
        ({"logo": tmp_path / "logo.png"}, "not a readable"),
        ({"logo": tmp_path / "logo.svg"}, "not valid SVG"),
        ({"templates": tmp_path / "absent"}, "does not exist"),
        ({"templates": tmp_path}, "holds no"),
    ):
        with pytest.raises(InputError, match=message):
            load_look(**options)


def test_a_large_logo_is_made_small_once(tmp_path):
    Image.effect_noise((2000, 1000), 60).save(tmp_path / "logo.png")
    assert len(load_look(logo=tmp_path / "logo.png").logo[1]) < 100_000


def test_without_pango_html_works_and_pdf_says_what_to_install(tmp_path):
    for name in ("libpango-1.0.so.0", "libpango-1.0.so"):
        (tmp_path / name).write_text("not a library")

    def run(format):
        arguments = ["run", "--engines", "SIM-108", "--jobs", "1", "--format", format, "--out", tmp_path / format]
        environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
        return subprocess.run([sys.executable, "-m", "reportgen", *arguments], env=environment, capture_output=True)

    if sys.platform != "linux":
        pytest.skip("hides Pango by a means that only Linux has")
    refused = run("pdf")
    assert refused.returncode == 2
    assert b"apt install libpango-1.0-0" in refused.stderr
    assert b"Traceback" not in refused.stderr
    assert run("html").returncode == 0
    assert (tmp_path / "html/engines/SIM-108/report.html").is_file()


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
