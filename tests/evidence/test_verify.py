import stat
import tempfile
import warnings
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen import verify
from reportgen.cli.main import main
from reportgen.errors import InputError
from reportgen.evidence import archive as limits
from reportgen.evidence import bag
from reportgen.signing.cms import make_seal
from reportgen.signing.keys import load_key
from tests.evidence.packages import forged, pack, sha256, unpack, with_new_manifests
from tests.signing.keys import identity


@pytest.fixture(scope="module")
def contents(signed, unsigned):
    return {"signed": unpack(signed), "unsigned": unpack(unsigned)}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("altered") / "altered.zip"


def named(verification):
    assert not verification.passed
    return {problem.path for problem in verification.problems}


def alter(files, data, spare=()):
    """Changes, removes or adds one file, and gives its name."""
    names = sorted(files.keys() - set(spare))
    name = data.draw(st.sampled_from([n for n in names if n.count("/") < 2]) | st.sampled_from(names))
    kind = data.draw(st.sampled_from(["change", "append", "cut", "remove", "add"]))
    content = bytearray(files[name])
    place = data.draw(st.integers(0, len(content) - 1))
    if kind == "remove":
        del files[name]
    elif kind == "add":
        name = (
            data.draw(st.sampled_from(["", "data/", "data/run/", "new/"]))
            + data.draw(st.text("aé .%", max_size=4))
            + "x"
        )
        files[name] = b""
    elif kind == "change":
        content[place] ^= data.draw(st.integers(1, 255))
        files[name] = bytes(content)
    else:
        files[name] = bytes(content[:place] if kind == "cut" else content + b"\n")
    return name


def test_only_trust_establishes_origin(signed, unsigned, pki):
    trusted, unchecked, plain = verify(signed, trust=pki.ca), verify(signed), verify(unsigned)
    assert trusted.passed and trusted.trusted and "Test Signer" in trusted.signer
    assert "not established" not in str(trusted)
    assert unchecked.passed and "Test Signer" in str(unchecked) and "Origin was not established" in str(unchecked)
    assert plain.passed and plain.signer is None and "Origin was not established" in str(plain)


def test_exit_statuses(signed, unsigned, pki, tmp_path):
    (tmp_path / "cut.zip").write_bytes(signed.path.read_bytes()[:-50])
    cases = [(signed.path, 0), (unsigned.path, 1), (tmp_path / "cut.zip", 1), (tmp_path / "absent.zip", 2), (pki.ca, 2)]
    assert [(path, main(["verify", str(path), "--trust", str(pki.ca)])) for path, _ in cases] == cases


@pytest.mark.parametrize("kind", ["signed", "unsigned"])
@settings(max_examples=80)
@given(data=st.data())
def test_changing_removing_or_adding_any_file_fails_and_names_it(contents, scratch, kind, data):
    files = dict(contents[kind])
    name = alter(files, data)
    verification = verify(pack(files, scratch))
    assert not verification.passed and name in "\n".join(map(str, verification.problems))


@settings(max_examples=40)
@given(data=st.data())
def test_rewriting_the_manifests_of_a_signed_package_hides_nothing(contents, scratch, data):
    files = dict(contents["signed"])
    name = alter(files, data, spare=(bag.MANIFEST, bag.TAG_MANIFEST))
    assert name in named(verify(pack(with_new_manifests(files), scratch)))


def test_nor_does_rewriting_the_runs_record(contents, scratch):
    files = forged(contents["signed"], {"results/engines.csv": b"engine,status\n"})
    assert "data/run/results/engines.csv" in named(verify(pack(files, scratch)))


def test_the_runs_record_names_a_file_changed_under_new_manifests(contents, scratch):
    files = with_new_manifests(contents["unsigned"] | {"data/run/index.html": b""})
    assert named(verify(pack(files, scratch))) == {"data/run/index.html"}


def test_names_every_file_at_fault(contents, scratch):
    files = contents["unsigned"] | {"data/run/index.html": b"", "data/new": b""}
    del files["data/run/results/scores.csv"]
    assert named(verify(pack(files, scratch))) == {"data/run/index.html", "data/new", "data/run/results/scores.csv"}


def test_a_stripped_signature_fails_even_without_trust(contents, scratch, pki):
    files = {name: content for name, content in contents["signed"].items() if name != bag.SIGNATURE}
    files[bag.INFO] = files[bag.INFO].partition(bag.SIGNER_LABEL.encode())[0]
    stripped = pack(with_new_manifests(files), scratch)
    assert named(verify(stripped)) == {bag.SIGNATURE} and "was signed" in str(verify(stripped))
    assert verify(stripped, trust=pki.ca).trusted is False


def test_someone_elses_signature_fails_with_trust(contents, scratch, pki, tmp_path):
    files = {name: content for name, content in contents["signed"].items() if name != bag.SIGNATURE}
    key = load_key(identity("Test Signer", identity("Other", authority=True)).write_p12(tmp_path / "other.p12"))
    hashes = {name: sha256(content) for name, content in files.items()}
    resigned = pack(files | {bag.SIGNATURE: make_seal(key, files[bag.TAG_MANIFEST], hashes)}, scratch)
    assert verify(resigned).passed
    verification = verify(resigned, trust=pki.ca)
    assert not verification.passed and "NOT trusted" in str(verification)


@pytest.mark.parametrize("root", ["", "audit data/", "2031/evidence/"])
def test_a_bag_zipped_again_passes(contents, scratch, pki, root):
    assert verify(pack({"data/": b""} | contents["signed"], scratch, root=root), trust=pki.ca).passed


def test_a_flipped_byte_in_the_zip_names_its_file(contents, scratch):
    content = bytearray(pack(contents["unsigned"], scratch).read_bytes())
    content[content.index(b"%PDF") + 999] ^= 1
    scratch.write_bytes(content)
    assert named(verify(scratch)) == {bag.DOSSIER}


def test_a_later_format_is_not_guessed_at(contents, scratch):
    later = {bag.INFO: contents["unsigned"][bag.INFO].replace(b"Package-Version: 2", b"Package-Version: 3")}
    same_files = with_new_manifests(contents["unsigned"] | later)
    other_files = later | {"data/new": b"", bag.SIGNATURE: b"of a new kind"}
    for files in (same_files, other_files):
        with pytest.raises(InputError, match=r"format version 3; .* later release"):
            verify(pack(files, scratch))
    assert named(verify(pack(contents["unsigned"] | later, scratch))) == {bag.INFO}
    assert bag.INFO in named(verify(pack(with_new_manifests(contents["signed"] | later), scratch)))


@pytest.mark.parametrize(
    ("name", "mode", "method", "cause"),
    [
        ("bag/data/run/../../../../escaped", stat.S_IFREG, zipfile.ZIP_STORED, "could lead outside"),
        ("{folder}/escaped", stat.S_IFREG, zipfile.ZIP_STORED, "could lead outside"),
        ("bag/data/run/..\\escaped", stat.S_IFREG, zipfile.ZIP_STORED, "could lead outside"),
        ("bag/data/x\nPASSED\x1b[2J", stat.S_IFREG, zipfile.ZIP_STORED, r"x\nPASSED\x1b[2J"),
        ("bag/data/run/link", stat.S_IFLNK, zipfile.ZIP_STORED, "is a link"),
        ("bag/data/run/run.json", stat.S_IFREG, zipfile.ZIP_STORED, "more than once"),
        ("beside-the-bag", stat.S_IFREG, zipfile.ZIP_STORED, "outside the bag"),
        ("bag/data/packed", stat.S_IFREG, zipfile.ZIP_BZIP2, "cannot be bounded"),
    ],
)
def test_unsafe_members_fail_and_nothing_is_written(
    contents, scratch, tmp_path, monkeypatch, name, mode, method, cause
):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "a/b"))
    member = zipfile.ZipInfo(name.format(folder=tmp_path))
    member.external_attr = mode << 16
    with zipfile.ZipFile(pack(contents["unsigned"], scratch), "a") as archive, warnings.catch_warnings(action="ignore"):
        archive.writestr(member, b"..", method)
    verification = verify(scratch, replay=True)
    assert not verification.passed and cause in str(verification)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "a", tmp_path / "a/b"]


def test_a_zip_that_unpacks_to_far_more_than_its_size_is_refused(scratch):
    archive = zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("bag/data/zeros", "w") as file:
        file.writelines([bytes(10**6)] * 300)
    verification = verify(scratch, replay=True)
    assert not verification.passed and "300 MB, most of all bag/data/zeros" in str(verification)


@pytest.mark.parametrize(("limit", "cause"), [("MAX_FILES", "members"), ("MAX_LISTING_BYTES", "its directory")])
def test_too_many_members_are_refused(scratch, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 1000)
    verification = verify(pack({f"data/{number}": b"" for number in range(1001)}, scratch))
    assert not verification.passed and cause in str(verification)
