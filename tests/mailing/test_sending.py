import base64
import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reportgen import mail
from reportgen.cli.main import main
from reportgen.errors import InputError
from reportgen.mailing import sending
from reportgen.mailing.ledger import Fate, read_ledger
from reportgen.store.record import read_record
from tests.mailing.mail_server import DROP, PASSWORD, TOKEN, USER, serving

A, B, C = "a@example.org", "b@example.org", "c@example.org"


@pytest.fixture(autouse=True)
def login(monkeypatch):
    monkeypatch.setenv("REPORTGEN_SMTP_USER", USER)
    monkeypatch.setenv("REPORTGEN_SMTP_PASSWORD", PASSWORD)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(sending, "sleep", waited.append)
    return waited


@pytest.fixture
def room(tmp_path):
    with serving(tmp_path) as room:
        yield room


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "ledger.jsonl"


@pytest.fixture
def send(demo_run, tmp_path, ledger):
    def send(room, to=A, run=demo_run, **options):
        usual = {"smtp": room.url, "smtp_ca": room.ca, "ledger": ledger, "out": tmp_path / "eml"}
        return mail(run, sender="Reports <reports@example.org>", to=to, **usual | options)

    return send


def fates(ledger):
    return [entry.fate for entry in read_ledger(ledger)]


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_delivers_the_runs_own_files_and_records_them(send, demo_run, tmp_path, ledger, tls):
    with serving(tmp_path, tls=tls) as room:
        mailing = send(room)
    record = read_record(demo_run)
    wanted = {None, *(engine.engine for engine in record.engines if engine.status != "normal")}
    documents = [d for d in record.documents if (d.format, d.language) == ("pdf", "en") and d.engine in wanted]
    [message] = room.messages
    attached = {part.get_filename(): part.get_content() for part in message.iter_attachments()}
    assert attached == {f"{d.id}.pdf": (demo_run / d.path).read_bytes() for d in documents}
    assert room.received[0][1] == mailing.messages[0].path.read_bytes()
    assert room.logins and not mailing.left_out
    entry = read_ledger(ledger)[-1]
    assert (entry.fate, entry.recipient, entry.reply) == (Fate.ACCEPTED, A, "250 2.0.0 queued")
    assert entry.message_id == message["Message-ID"]
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in attached.items()}
    assert {f"{d.id}.pdf": d.sha256 for d in entry.documents} == hashes


def test_an_untrusted_certificate_gets_no_login_and_no_mail(send, room, waits):
    mailing = send(room, smtp_ca=None, allow_clear_text=True)
    assert mailing.left_out == (A,) and "not trusted" in str(mailing)
    assert not room.logins and not room.asked_for and not waits


def test_a_certificate_for_another_host_is_refused(send, tmp_path):
    with serving(tmp_path, tls="implicit", name="mail.example.org") as room:
        assert "not trusted" in str(send(room))
    assert not room.logins


def test_clear_text_needs_a_choice_and_never_carries_a_login(send, tmp_path, monkeypatch):
    with serving(tmp_path, tls=None) as room:
        assert send(room).left_out and send(room, allow_clear_text=True).left_out
        monkeypatch.delenv("REPORTGEN_SMTP_USER")
        monkeypatch.delenv("REPORTGEN_SMTP_PASSWORD")
        assert "no STARTTLS" in str(send(room))
        assert not room.logins and not room.asked_for
        assert not send(room, allow_clear_text=True).left_out
    assert len(room.received) == 1


def test_one_refused_recipient_of_three_gives_status_1_and_a_repeat_tries_only_them(demo_run, room, tmp_path, ledger):
    room.at_recipient[B] = ["550 5.1.1 no such user"]
    command = ["mail", demo_run, "--from", A, "--to", f"{A},{B}", "--to", C, "--smtp", room.url]
    command += ["--smtp-ca", room.ca, "--ledger", ledger, "--out", tmp_path / "eml"]
    assert main(list(map(str, command))) == 1
    assert room.asked_for == [A, B, C] and [to for to, _ in room.received] == [A, C]
    assert [e.reply for e in read_ledger(ledger) if e.fate is Fate.REFUSED] == ["550 5.1.1 no such user"]
    assert main(list(map(str, command))) == 0
    assert room.asked_for == [A, B, C, B]


def test_451_is_retried_with_growing_waits(send, room, waits, ledger):
    room.at_recipient[A], room.after_data = ["451 later"], ["451 later still"]
    assert not send(room).left_out
    assert len(room.received) == 1 and waits == [1, 3]
    assert fates(ledger) == [Fate.DEFERRED, Fate.UNKNOWN, Fate.DEFERRED, Fate.UNKNOWN, Fate.ACCEPTED]


def test_retries_end(send, room):
    room.at_recipient[A] = ["451 later"] * 9
    assert send(room, to=[A, B]).left_out == (A,)
    assert room.asked_for == [A, B, *[A] * 6]


def test_a_connection_dropped_before_the_message_is_retried(send, room):
    room.at_recipient[A] = [DROP]
    assert not send(room).left_out and len(room.received) == 1


def test_a_connection_dropped_after_the_message_is_unknown_and_keeps_its_id(send, room, ledger):
    room.after_data = [DROP]
    first = send(room, to=[A, B])
    assert [message.fate for message in first.messages] == [Fate.UNKNOWN, Fate.ACCEPTED]
    assert first.left_out == (A,) and len(room.received) == 2
    assert not send(room, to=[A, B]).left_out
    ids = [message["Message-ID"] for message in room.messages]
    assert len(ids) == 3 and ids[0] == ids[2] != ids[1]


def test_a_crash_before_the_reply_is_recorded_leaves_unknown(send, room, ledger):
    send(room)
    ledger.write_bytes(ledger.read_bytes()[:-200])
    assert fates(ledger) == [Fate.UNKNOWN]
    send(room)
    assert fates(ledger) == [Fate.UNKNOWN, Fate.UNKNOWN, Fate.ACCEPTED]
    assert len({message["Message-ID"] for message in room.messages}) == 1


def test_a_repeat_sends_nothing_even_with_another_size_limit(send, room):
    send(room)
    again = send(room, to=A.upper(), max_size=0.6)
    assert not again.messages and again.skipped > 1 and len(room.logins) == 1


def test_writing_files_is_no_delivery(send, room, ledger):
    send(room, smtp=None)
    assert not ledger.exists()
    assert len(send(room).messages) == 1


def test_two_mailers_at_once_send_once(send, room):
    with ThreadPoolExecutor(2) as threads:
        mailings = list(threads.map(send, [room, room]))
    assert len(room.received) == 1 and sorted(mailing.skipped for mailing in mailings) == [0, 1]


def test_a_password_reaches_no_record_even_if_the_server_repeats_it(send, room, tmp_path, monkeypatch):
    room.after_data = [f"250 welcome {PASSWORD}"]
    said = str(send(room))
    monkeypatch.setenv("REPORTGEN_SMTP_PASSWORD", PASSWORD + "-mistyped")
    refused = send(room, to=B)
    assert refused.left_out == (B,) and "535 no such login: [password]" in str(refused)
    assert PASSWORD not in said + str(refused)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


@pytest.mark.parametrize("without", ["PLAIN", "LOGIN"])
def test_a_password_with_accents(send, tmp_path, monkeypatch, without):
    monkeypatch.setenv("REPORTGEN_SMTP_PASSWORD", "contraseña")
    with serving(tmp_path, password="contraseña", without=[without]) as room:
        assert not send(room).left_out


def test_a_server_without_password_login_takes_a_token(send, tmp_path, ledger, monkeypatch):
    with serving(tmp_path, without=["PLAIN", "LOGIN"]) as room:
        assert "set REPORTGEN_SMTP_TOKEN" in str(send(room))
        monkeypatch.setenv("REPORTGEN_SMTP_TOKEN", "an-old-token")
        assert "the login failed: 535 expired: [token]" in str(send(room))
        monkeypatch.setenv("REPORTGEN_SMTP_TOKEN", TOKEN + "\n")
        assert not send(room).left_out
    assert len(room.received) == 1
    assert "an-old-token" not in ledger.read_text() and base64.b64encode(b"user=m") not in ledger.read_bytes()


def test_a_busy_reply_to_the_greeting_is_temporary(send, room, waits):
    room.at_greeting = ["451 4.3.2 busy"]
    assert not send(room).left_out and waits == [1]


@pytest.mark.parametrize(("reply", "most_logins"), [("450 4.4.2 rate exceeded", 1), ("421 4.4.2 rate exceeded", 6)])
def test_sixty_messages_arrive_once_through_a_server_that_takes_thirty_a_minute(
    send, small_run, room, waits, reply, most_logins
):
    times = []

    def throttle():
        now = sum(waits)
        return reply if sum(now - time < 60 for time in times) >= 30 else times.append(now)

    room.throttle, people = throttle, [f"person{number}@example.org" for number in range(60)]
    assert not send(room, to=people, run=small_run).left_out
    assert sorted(to for to, _ in room.received) == sorted(people)
    assert len(room.logins) <= most_logins and 60 <= sum(waits) < 90


def test_a_server_that_stays_away_is_given_up_once_for_all_messages(send, room, waits):
    room.at_greeting = ["421 closed"] * 99
    assert send(room, to=[A, B, C]).left_out == (A, B, C) and waits == list(sending.RETRY_DELAYS)


@pytest.mark.parametrize("url", [f"smtp://me:{PASSWORD}@127.0.0.1:1", "127.0.0.1:1", "http://127.0.0.1:1", "smtp://:x"])
def test_a_bad_server_address_is_refused_without_repeating_it(send, room, url):
    with pytest.raises(InputError, match="smtp") as error:
        send(room, smtp=url)
    assert PASSWORD not in str(error.value)


@pytest.mark.parametrize(
    ("content", "cause"), [("my notes", "not a delivery ledger"), (json.dumps({"format_version": 2}), "version 2")]
)
def test_a_file_that_is_no_ledger_of_ours_is_left_alone(send, room, ledger, content, cause):
    ledger.write_text(content)
    with pytest.raises(InputError, match=cause):
        send(room)
    assert ledger.read_text() == content and not room.received


def test_a_signed_copy_of_what_someone_has_is_a_reissue_to_them_alone(send, room, pki):
    send(room)
    send(room, to=[A, B], sign=pki.key)
    assert ["Reissue of" in message.get_body(("plain",)).get_content() for message in room.messages] == [
        False,
        True,
        False,
    ]
