import re

import pytest
from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st

from reportgen.errors import InputError
from reportgen.render.documents import render_engine, render_fleet
from reportgen.render.language import Language, load_language
from reportgen.render.themes.typeface import printable
from reportgen.resources import TEMPLATES
from tests.render import cases
from tests.render.messages import messages, texts_in_data

CATALOGUES = sorted((TEMPLATES / "locale/es").glob("*.po"))


def catalogue(file):
    with file.open("rb") as opened:
        return {each.id: each for each in read_po(opened, abort_invalid=True) if each.id}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def test_spanish_has_every_message_and_no_stale_one():
    used = set(messages())
    assert used - {message for file in CATALOGUES for message in catalogue(file)} == set()
    used |= texts_in_data()
    assert {file.name: stale for file in CATALOGUES if (stale := set(catalogue(file)) - used)} == {}


def test_no_two_catalogues_translate_a_message_differently():
    seen = {}
    for file in CATALOGUES:
        for english, message in catalogue(file).items():
            assert seen.setdefault(english, message.string) == message.string, f"{file.name}: {english}"


@pytest.mark.parametrize("file", CATALOGUES, ids=lambda file: file.name)
def test_spanish_keeps_the_placeholders_and_the_font_has_its_letters(file):
    for message in catalogue(file).values():
        assert not message.fuzzy
        for english, spanish in zip(forms(message.id), forms(message.string), strict=True):
            assert spanish
            assert set(re.findall(r"%\(\w+\)s|%%", english)) == set(re.findall(r"%\(\w+\)s|%%", spanish)), english
            assert printable(english + spanish) == english + spanish


def test_no_message_escapes_extraction(monkeypatch):
    asked, translate = set(), Language.translate
    monkeypatch.setattr(Language, "translate", lambda self, text: asked.add(text) or translate(self, text))
    context = cases.context(("es",), ("html",))
    for plan in cases.PLANS:
        render_engine(context, cases.engine_case(plan.engine))
    render_fleet(context, cases.fleet_case())
    assert len(asked) > 100
    assert asked - set(messages()) - texts_in_data() == set()


def test_numbers_follow_the_language():
    english, spanish = load_language("en"), load_language("es")
    assert (english.number(-12345.678, 2), spanish.number(-12345.678, 2)) == ("−12,345.68", "−12.345,68")
    assert (english.percent(0.9806, 1), spanish.percent(0.9806, 1)) == ("98.1%", "98,1\xa0%")
    assert [english.number(value, 1, signed=True) for value in (-0.01, 0.01, 2, None)] == ["0.0", "0.0", "+2.0", "–"]
    assert [english.significant(value) for value in (0.0000123456, 0.9996, 0)] == ["0.0000123", "1.00", "0"]
    assert spanish.join(["T24", "T50", "Nc"]) == "T24, T50 y Nc"
    assert [spanish.reading(value) for value in (0.0004, 392, 8705.56)] == ["0,0004", "392", "8.705,56"]


@given(st.floats(1e-8, 1e30))
def test_a_score_keeps_three_digits(value):
    text = load_language("en").significant(value)
    assert float(text.replace(",", "").replace("−", "-")) == pytest.approx(value, rel=0.0051)


def test_a_translator_adds_a_language_or_changes_a_word():
    french = b'msgid "Watch"\nmsgstr "Surveillance"\n'
    files = (("locale/es/own.po", b'msgid "Watch"\nmsgstr "Seguimiento"\n'), ("locale/fr/reports.po", french))
    context = cases.context(("fr", "es"), ("html",), templates=files)
    pages = render_engine(context, cases.engine_case("watch"))
    assert b'lang="fr"' in pages["report.html"]
    assert b"Surveillance</b>" in pages["report.html"]
    assert b"Seguimiento</b>" in pages["report.es.html"]


def test_an_unknown_language_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no translation for '\.\./es'\. The languages are en, es\."):
        load_language("../es")
