import email
import email.policy
import hashlib
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import timedelta
from email.headerregistry import Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen import mail
from reportgen.errors import InputError
from reportgen.fleet.simulator import simulate_fleet
from reportgen.fleet.snapshot import fleet_to_files
from reportgen.mailing.addresses import header_text
from reportgen.mailing.body import Body
from reportgen.mailing.messages import compose
from reportgen.render.naming import without_links
from reportgen.store.record import ChangeRecord, encode_record, read_record
from tests import commands, outside
from tests.mailing.mail_server import serving

A = "a@example.org"
CHANGES = (
    ChangeRecord("SIM-102", "worse", "watch", "alert"),
    ChangeRecord("SIM-107", "new", "normal", "alert"),
    ChangeRecord("SIM-999", "missing", "normal", None),
)


def parse(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def bodies(message):
    return [message.get_body((kind,)).get_content() for kind in ("plain", "html")]


def attached(message):
    return {part.get_filename(): part.get_payload(decode=True) for part in message.iter_attachments()}


def variant(run, folder, settings=None, **fields):
    """A copy of a run whose record says something else."""
    shutil.copytree(run, folder)
    record = read_record(run)
    record = replace(record, settings=replace(record.settings, **settings or {}), **fields)
    (folder / "run.json").write_bytes(encode_record(record))
    return folder


@pytest.fixture
def write(demo_run, tmp_path):
    def write(run=demo_run, table=None, **options):
        if table:
            (tmp_path / "people.csv").write_text(table)
        who = {"recipients": tmp_path / "people.csv"} if table else {"to": A}
        mailing = mail(run, **{"sender": "reports@example.org", "out": tmp_path / "eml"} | who | options)
        return [parse(message.path.read_bytes()) for message in mailing.messages]

    return write


def test_both_bodies_say_who_needs_attention_what_changed_and_what_is_attached(write, demo_run, tmp_path):
    [message] = write(variant(demo_run, tmp_path / "run", changes=CHANGES))
    assert message["Date"] and message["Message-ID"] and "Simulated" in message["Subject"]
    for body in bodies(message):
        for engine in read_record(demo_run).engines:
            assert (engine.engine in re.split("(?i)removal plan", body)[0]) == (engine.status != "normal")
        assert "Watch → Alert" in body and "SIM-999" in body
        for name, content in attached(message).items():
            assert name.removesuffix(".pdf") in body and hashlib.sha256(content).hexdigest() in body
    assert not re.search(r"<(svg|img|style|script|link)|flex|grid|https?:|data:", bodies(message)[1])


def test_by_default_files_go_beside_the_run_which_stays_as_it_was(small_run, tmp_path):
    run = shutil.copytree(small_run, tmp_path / "run")
    before = commands.digests(run)
    finished = commands.reportgen("mail", run, "--from", A, "--to", A, "--ledger", tmp_path / "ledger")
    assert finished.returncode == 0 and "Nothing was sent" in finished.stdout and commands.digests(run) == before
    [path] = (tmp_path / "run-mail").glob("*.eml")
    assert path.name.startswith(read_record(run).run_id) and path.name in finished.stdout
    assert f"{A}: the whole fleet" in finished.stdout
    assert without_links((run / "index.html").read_bytes()) in attached(parse(path.read_bytes())).values()


def test_someone_limited_to_some_engines_learns_nothing_of_the_others(write, demo_run, tmp_path):
    table = f"email,language,engines\n{A},es,SIM-101 SIM-102\nfleet@example.org,,all\n"
    record = read_record(demo_run)
    limited, _ = write(variant(demo_run, tmp_path / "run", changes=CHANGES), table)
    own = [f"engines/{engine}/report.es.pdf" for engine in ("SIM-102", "SIM-101")]
    assert list(attached(limited).values()) == [(demo_run / path).read_bytes() for path in own]
    assert limited["Subject"].startswith("1 alerta nueva (SIM-102)") and "fleet@" not in str(limited.items())

    theirs = tuple(engine for engine in record.engines if engine.engine in ("SIM-101", "SIM-102"))
    alone, _ = write(variant(demo_run, tmp_path / "alone", engines=theirs, removals=(), changes=CHANGES[:1]), table)
    assert (limited["Subject"], bodies(limited)) == (alone["Subject"], bodies(alone))


def test_a_run_on_chosen_engines_does_not_speak_for_the_fleet(write, demo_run, tmp_path):
    normal = read_record(demo_run).engines[-1]
    run = variant(demo_run, tmp_path / "run", {"engines": (normal.engine,)}, engines=(normal,))
    whole, limited = write(run, f"email,engines\nfleet@example.org,all\n{A},{normal.engine}\n")
    assert "None of the chosen engines needs attention" in whole["Subject"]
    assert all("limited to chosen engines" in body for body in bodies(whole))
    assert "chosen" not in " ".join(bodies(limited))


def test_splits_to_fit_the_limit(write, tmp_path):
    [whole], parts = write(out=tmp_path / "whole"), write(max_size=0.5)
    assert len(parts) > 1 and all(path.stat().st_size <= 500_000 for path in (tmp_path / "eml").iterdir())
    assert [item for part in parts for item in attached(part).items()] == list(attached(whole).items())
    assert parts[-1]["Subject"].endswith(f"({len(parts)}/{len(parts)})")
    assert len({part["Message-ID"] for part in parts}) == len(parts)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_size": 0.05}, r"fleet\.pdf needs a message of .* the limit is 0\.05 MB"),
        ({"max_size": float("nan")}, "max_size"),
        ({"lang": "fr"}, "no reports in 'fr'"),
        ({"to": f"{A}\r\nBcc: b@example.org"}, "not a mail address"),
        ({"sender": f"{A}, {A}"}, "one address"),
    ],
)
def test_bad_input_writes_nothing(write, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        write(**options)
    assert not list(tmp_path.iterdir())


def test_refuses_a_changed_run_and_any_file_inside_a_run(write, small_run, tmp_path):
    for option in ("out", "ledger"):
        with pytest.raises(InputError, match="inside the run"):
            write(small_run, **{option: small_run / "mail"})
    run = shutil.copytree(small_run, tmp_path / "run")
    (run / "index.html").write_text("")
    with pytest.raises(InputError, match=r"index\.html"):
        write(run)


def test_a_mailed_page_names_no_other_engine_and_links_nowhere(write, small_run):
    [message] = write(small_run, f"email,engines\n{A},SIM-102\n")
    [page] = attached(message).values()
    assert b"SIM-101" not in page and not re.search(rb'href="(?!#|data:|https:)', page)
    assert hashlib.sha256(page).hexdigest() in bodies(message)[0]


def test_signs_on_request_with_the_same_bytes_for_everyone(write, pki, tmp_path):
    first, second = write(to=[A, "b@example.org"], sign=pki.key)
    assert attached(first) == attached(second)
    content = next(iter(attached(first).values()))
    assert hashlib.sha256(content).hexdigest() in bodies(first)[0]
    (tmp_path / "signed.pdf").write_bytes(content)
    said = subprocess.run([outside.program("pdfsig"), "-nocert", tmp_path / "signed.pdf"], capture_output=True).stdout
    assert b"Signature is Valid" in said


def test_users_text_stays_text(write, demo_run, tmp_path):
    text = "<img src=x> & co\r\nBcc: b@example.org"
    engines = tuple(replace(engine, engine=text + engine.engine) for engine in read_record(demo_run).engines)
    run = variant(demo_run, tmp_path / "run", {"title": text, "organisation": text}, engines=engines)
    [message] = write(run, f'email,name\n{A},"{text}"\n')
    assert "Bcc" not in message and [to.addr_spec for to in message["To"].addresses] == [A]
    plain, html = bodies(message)
    assert "<img src=x> & co" in plain and "<img" not in html and "&amp;lt;" not in html


BREAKS = ["\n", "\r\n", "\r", "\x0b", "\x85", "\u2028", "=?utf-8?q?=0A?=", "Bcc: b@example.org", " ", "é" * 30, '",<']


@settings(max_examples=200)
@given(st.lists(st.sampled_from(BREAKS) | st.text(max_size=3)).map("".join))
def test_no_subject_or_name_adds_a_header_or_a_recipient(text):
    def message(text):
        person = Address(header_text(text), "a", "example.org")
        return parse(compose(person, person, "<0123456789abcdef@example.org>", Body("en", text, "", ""), []))

    found = message(text)
    assert found.keys() == message("plain").keys()
    assert [address.addr_spec for address in found["To"].addresses] == [A]
    assert found["Subject"] == header_text(text)


def test_a_later_report_names_the_one_it_follows(write, demo_run, tmp_path):
    record, ledger = read_record(demo_run), tmp_path / "ledger.jsonl"
    with serving(tmp_path, tls=None) as room:
        write(variant(demo_run, tmp_path / "first", {"fleet_name": "North"}), **_to(room, ledger))
    sent = [name.removesuffix(".pdf") for name in attached(room.messages[0])]

    def followed(name, days=7, other_engines=False, **settings):
        documents = tuple(replace(document, id=f"{name}-{document.id[3:]}") for document in record.documents)
        inputs = fleet_to_files(simulate_fleet(3, seed=99)) if other_engines else {}
        outputs = record.outputs | {f"inputs/{path}": hashlib.sha256(new).hexdigest() for path, new in inputs.items()}
        fields = {"run_id": name, "created": record.created + timedelta(days), "documents": documents}
        run = variant(demo_run, tmp_path / name, settings, outputs=outputs, **fields)
        for path, content in inputs.items():
            (run / "inputs" / path).write_bytes(content)
        return re.findall(r"Follows (\S+)\.", bodies(write(run, ledger=ledger)[0])[0])

    assert followed("same-engines") == sent
    assert followed("same-name", other_engines=True, fleet_name="North") == sent
    assert followed("previous", other_engines=True, previous_run_id=record.run_id) == sent
    assert not followed("other-name", fleet_name="South")
    assert not followed("other-engines", other_engines=True)
    assert not followed("earlier", days=-7)


def test_a_changed_file_under_the_same_id_is_sent_as_a_reissue(write, demo_run, tmp_path):
    content = (demo_run / "fleet.pdf").read_bytes() + b"\n"
    outputs = read_record(demo_run).outputs | {"fleet.pdf": hashlib.sha256(content).hexdigest()}
    again = variant(demo_run, tmp_path / "again", outputs=outputs)
    (again / "fleet.pdf").write_bytes(content)
    with serving(tmp_path, tls=None) as room:
        write(**_to(room, tmp_path / "ledger"))
        [message] = write(again, **_to(room, tmp_path / "ledger"))
    assert list(attached(message).values()) == [content] and "Reissue of" in bodies(message)[0]


def _to(room, ledger):
    return {"smtp": room.url, "allow_clear_text": True, "ledger": ledger}


def test_a_language_from_the_users_templates_gets_its_reports_under_an_english_body(write, demo_run, tmp_path):
    spanish = [each for each in read_record(demo_run).documents if each.language == "es"]
    documents = tuple(replace(each, language="fr") for each in spanish)
    [message] = write(variant(demo_run, tmp_path / "run", {"languages": ("fr",)}, documents=documents))
    assert message["Content-Language"] == "en" and "new alerts" in message["Subject"]
    assert attached(message) and set(attached(message)) <= {f"{each.id}.pdf" for each in spanish}
