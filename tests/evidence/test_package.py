import io
import re
import shutil
import subprocess
import zipfile
from dataclasses import replace

import bagit
import pytest
from pyhanko.pdf_utils.reader import PdfFileReader

from reportgen import package, verify
from reportgen.cli.main import main
from reportgen.errors import InputError
from reportgen.evidence import bag
from reportgen.progress import Progress
from reportgen.signing.stamps import read_stamp
from reportgen.store.record import encode_record, read_record
from tests import commands, outside
from tests.evidence.packages import unpack
from tests.signing.authority import stamping


@pytest.fixture(scope="module")
def folder(signed, pki, tmp_path_factory):
    parent = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(signed) as archive:
        archive.extractall(parent)
    [folder] = parent.iterdir()
    shutil.copy(pki.ca, parent / "CA.pem")
    return folder


def shell(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


def commands_in_the_note(folder):
    return re.findall(r"^    (\S.*)$", (folder / "README.txt").read_text(), re.MULTILINE)


def test_is_a_valid_bag_led_by_the_dossier(signed, folder):
    bagit.Bag(str(folder)).validate()
    assert next(iter(unpack(signed))) == "data/dossier.pdf"


def test_the_notes_own_commands_pass(folder):
    for tool in ("sha256sum", "openssl", "pdfsig"):
        outside.program(tool)
    tags, payload, added, openssl, pdfsig = (shell(command, folder) for command in commands_in_the_note(folder))
    assert [(each.returncode, each.stdout) for each in (tags, payload, added)] == [(0, "")] * 3
    assert openssl.returncode == 0 and "Verification successful" in openssl.stderr
    assert "Signature is Valid" in pdfsig.stdout


@pytest.mark.parametrize(
    ("name", "step"), [("README.txt", 0), ("data/dossier.json", 1), ("data/extra", 2), ("tagmanifest-sha256.txt", 3)]
)
def test_the_notes_own_commands_can_fail(folder, tmp_path, name, step):
    outside.program("openssl")
    copy = shutil.copytree(folder.parent, tmp_path / "copy") / folder.name
    with (copy / name).open("a") as file:
        file.write("\n")
    finished = shell(commands_in_the_note(folder)[step], copy)
    assert name in finished.stdout if step < 3 else finished.returncode != 0


def test_every_pdf_is_signed_as_a_whole_and_starts_with_the_runs_bytes(folder, demo_run):
    reports = [document.path for document in read_record(demo_run).documents if document.format == "pdf"]
    assert len(reports) > 20
    for name in reports:
        assert (folder / bag.RUN / name).read_bytes().startswith((demo_run / name).read_bytes())
        said = shell(f"{outside.program('pdfsig')} -nocert {bag.RUN}{name}", folder).stdout
        assert all(words in said for words in ("Signature is Valid", "Total document signed", "ETSI.CAdES.detached"))


@pytest.mark.parametrize("flavour", ["3a", "ua1"])
def test_signed_pdfs_and_a_spanish_dossier_keep_their_standards(folder, unsigned, tmp_path, flavour):
    (tmp_path / "es.pdf").write_bytes(unpack(unsigned)[bag.DOSSIER])
    files = [folder / bag.DOSSIER, folder / "data/run/fleet.pdf", folder / "data/run/engines/SIM-102/report.es.pdf"]
    command = [outside.program("verapdf"), "--flavour", flavour, "--format", "text", *files, tmp_path / "es.pdf"]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    assert said.count("PASS ") == 4, said


def test_holds_the_recorded_files_only_and_leaves_the_run_alone(small_run, pki, tmp_path, unconfirmed, capsys):
    run = shutil.copytree(small_run, tmp_path / "run")
    (run / "my-notes.txt").write_text("private")
    before, out = commands.digests(run), tmp_path / "evidence.zip"
    out.write_text("an earlier package")
    with stamping(pki.root) as url:
        options = ["--out", out, "--sign", pki.key, "--timestamp-url", url, "--replace"]
        assert main(["package", *map(str, [run, *options])]) == 0
    assert "min_flags_kept_without_sensor FAILED" in capsys.readouterr().out
    assert "judged at the stamped time" in str(verify(out, trust=pki.ca))
    [signature] = PdfFileReader(io.BytesIO(unpack(out)[bag.DOSSIER])).embedded_signatures
    assert read_stamp(signature.signer_info["unsigned_attrs"][0]["values"][0]).authority == "Test Clock"
    assert commands.digests(run) == before
    packed = {name.removeprefix(bag.RUN) for name in unpack(out) if name.startswith(bag.RUN)}
    for_next_week = {name for name in read_record(run).outputs if name.endswith(("log.csv", "review.json", ".msgpack"))}
    assert packed == {"run.json", *read_record(run).outputs} - for_next_week


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda run: (run / "run.json").unlink(), "no finished run"),
        (lambda run: (run / "results/scores.csv").write_text("engine\n"), "results/scores.csv"),
        (lambda run: (run / "index.html").unlink(), "index.html"),
        (
            lambda run: (run / "run.json").write_text((run / "run.json").read_text().replace("min_recall", "min_f1")),
            "run.json has changed",
        ),
        (
            lambda run: (run / "run.json").write_bytes(encode_record(replace(read_record(run), kind="evaluation"))),
            "an evaluation",
        ),
    ],
)
def test_refuses_an_unfinished_or_changed_run(small_run, tmp_path, spoil, cause):
    run = shutil.copytree(small_run, tmp_path / "run")
    spoil(run)
    with pytest.raises(InputError, match=cause):
        package(run, tmp_path / "evidence.zip")
    assert list(tmp_path.iterdir()) == [run]


def test_never_overwrites_a_file_unasked_or_writes_into_the_run(small_run, tmp_path):
    (tmp_path / "evidence.zip").write_text("mine")
    with pytest.raises(InputError, match="replace=True"):
        package(small_run, tmp_path / "evidence.zip")
    with pytest.raises(InputError, match="needs sign="):
        package(small_run, tmp_path / "other.zip", timestamp_url="http://127.0.0.1")
    with pytest.raises(InputError, match="inside the run"):
        package(small_run, small_run / "evidence.zip")
    assert (tmp_path / "evidence.zip").read_text() == "mine"


def test_an_interruption_leaves_no_partial_zip(small_run, tmp_path, unconfirmed):
    class Impatient(Progress):
        def step(self, *_):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        package(small_run, tmp_path / "evidence.zip", progress=Impatient())
    assert not list(tmp_path.iterdir())


def test_a_run_in_a_language_from_the_users_templates_gets_an_english_dossier(small_run, tmp_path, unconfirmed):
    run, record = shutil.copytree(small_run, tmp_path / "run"), read_record(small_run)
    (run / "run.json").write_bytes(encode_record(replace(record, settings=replace(record.settings, languages=("fr",)))))
    assert b"-DOSSIER-EN" in unpack(package(run, tmp_path / "evidence.zip"))["README.txt"]
