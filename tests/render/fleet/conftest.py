import pytest

from reportgen.render.documents import render_fleet
from tests.render.fleet import review


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The hand-written review in both languages and formats, with a bare page behind each engine's link."""
    folder, fleet = tmp_path_factory.mktemp("site"), review.fleet()
    for name, content in render_fleet(review.context(("en", "es"), ("html", "pdf")), fleet).items():
        (folder / name).write_bytes(content)
    for engine in fleet.engines:
        (folder / "engines" / engine.folder).mkdir(parents=True)
        (folder / "engines" / engine.folder / "report.html").write_text("<title>An engine</title>")
    return folder
