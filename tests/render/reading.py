"""Reads finished documents as their readers' tools do."""

import io
import re
import subprocess
from html import unescape

import pypdf

from tests import outside


def pages(pdf):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]


def visible_text(html):
    body = re.sub(r"<(style|script|title|template)\b.*?</\1>", "", html.decode(), flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def facts(html):
    """The lines beneath the status, by their names."""
    lists = b"".join(re.findall(rb'<dl class="essentials">.*?</dl>', html, re.DOTALL))
    lines = (line.partition(b"</dt>") for line in lists.split(b"<dt>")[1:])
    return {visible_text(name): visible_text(said) for name, _, said in lines}


def words_on_pages(pdf):
    """For each page: its width, its height, and each word's text and box, as poppler finds them."""
    command = [outside.program("pdftotext"), "-bbox", "-", "-"]
    found = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
    word = r'<word xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)</word>'
    return [
        (float(width), float(height), [(text, *map(float, box)) for *box, text in re.findall(word, content)])
        for width, height, content in re.findall(r'<page width="(.*?)" height="(.*?)">(.*?)</page>', found, re.DOTALL)
    ]


def assert_layout_holds(pdf):
    """No word passes a side margin, no page is nearly empty, and none ends in a heading."""
    reader = pypdf.PdfReader(io.BytesIO(pdf))
    headings = {tuple(title.split()) for title in bookmarks(reader.outline)}
    for number, (width, height, words) in enumerate(words_on_pages(pdf), 1):
        assert [word for word in words if word[1] < 46 or word[3] > width - 46] == [], f"page {number}"
        body = [word for word in words if word[4] < height - 47]
        lowest = max(word[4] for word in body)
        assert lowest > 0.2 * height, f"page {number} is nearly empty"
        assert tuple(word[0] for word in body if word[4] > lowest - 3) not in headings, f"page {number}"


def bookmarks(outline):
    return [title for item in outline for title in (bookmarks(item) if isinstance(item, list) else [item.title])]
