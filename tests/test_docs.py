"""The manual. `benchmarks.manual` follows every page, with those that train several detectors."""

import re
import shlex

import pytest

from reportgen.cli.parser import build_parser
from tests.manual import PAGES, blocks, follow


@pytest.mark.parametrize("page", ["weekly-review.md", "commands.md", "explanations.md", "mail.md", "simulators.md"])
def test_the_commands_on_a_page_work(page, tmp_path, demo_run):
    follow(page, tmp_path, demo_run)


def test_every_command_shown_has_only_flags_that_exist():
    shown = "".join(text for page in PAGES for _, text in blocks(page, "sh", "text"))
    commands = re.findall(r"^reportgen ([a-z-]+) ([^|#\n]*)", shown.replace("\\\n", ""), re.MULTILINE)
    parsers = build_parser()[1]
    assert len(commands) > 20
    for job, arguments in commands:
        assert not parsers[job].parse_known_intermixed_args(shlex.split(arguments))[1], arguments


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}, anchor
