"""NASA's folder, zip and download, on simulated files of the same form; then the public files themselves."""

import hashlib
import http.server
import io
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from reportgen.errors import InputError
from reportgen.fleet.datasets.fetch import NASA_SUMS, fetch
from reportgen.fleet.reading.read import is_nasa_archive, read_fleet
from tests.fleet.frames import LIVES, assert_same, frame_of, lives

HISTORIES = frame_of().to_csv(sep=" ", header=False, index=False).encode()
FILES = {
    f"{part}_FD00{number}.txt": content
    for number in range(1, 5)
    for part, content in [("train", HISTORIES), ("test", HISTORIES), ("RUL", b"170\n156\n5\n")]
}
SUMS = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


def zipped(files, folder=""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {**files, "readme.txt": b"About"}.items():
            archive.writestr(folder + name, content)
    return buffer.getvalue()


ARCHIVES = {
    "flat": zipped(FILES),
    "folder": zipped(FILES, "CMAPSSData/"),
    "inner": zipped({"CMAPSSData.zip": zipped(FILES)}, "6. Turbofan/"),
}


@pytest.mark.parametrize("form", ["unpacked", *ARCHIVES])
def test_folder_and_zip(saved, tmp_path, form):
    data = saved(ARCHIVES.get(form, ARCHIVES["folder"]), "nasa.zip")
    if form == "unpacked":
        zipfile.ZipFile(data).extractall(data := tmp_path / "nasa")
    assert is_nasa_archive(data)
    test, train = (read_fleet(data, subset="fd002", part=part) for part in ("test", "train"))
    assert_same(test)
    assert (lives(test), lives(train), test.nasa_subset) == (LIVES, [0, 0, 0], "FD002")
    assert {source.name: source.sha256 for source in test.sources}.items() < SUMS.items()
    for subset, cause in [(None, "Choose one with --subset"), ("FD005", "no subset 'FD005'")]:
        with pytest.raises(InputError, match=cause):
            read_fleet(data, subset=subset)


def test_a_file_alone_is_never_assumed_to_end_in_failure(saved):
    path = saved(HISTORIES, "train_FD001.txt")
    fleet = read_fleet(path, part="train")
    assert (is_nasa_archive(path), lives(fleet), fleet.nasa_subset) == (False, [None] * 3, None)


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            self.send_header("Content-Length", str(server.length or len(server.body)))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(requests=0, status=200, length=None, url=f"http://127.0.0.1:{server.server_port}/data.zip")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize("form", ARCHIVES)
def test_fetch_downloads_once(server, tmp_path, form):
    server.body = ARCHIVES[form]
    for _ in range(2):
        out = fetch(tmp_path / "data" / "cmapss", server.url, sums=SUMS)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == FILES
    assert server.requests == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"status": 404, "body": b""}, "404"),
        ({"body": b"<html>Sign in</html>"}, "not a zip"),
        ({"body": ARCHIVES["flat"][:500], "length": 9000}, "closed after 500 of 9,000"),
        ({"body": b"PK", "length": 10**12}, "limit"),
        ({"body": zipped({**FILES, "test_FD003.txt": b"1 1"})}, "test_FD003.txt does not have its pinned SHA-256"),
        ({"body": zipped(dict(list(FILES.items())[:-1]))}, "has no RUL_FD004.txt"),
    ],
)
def test_a_failed_fetch_writes_nothing_and_says_how_to_do_it_by_hand(server, tmp_path, reply, cause):
    vars(server).update(reply)
    with pytest.raises(InputError, match=f"{cause}.*\nBy hand"):
        fetch(tmp_path, server.url, sums=SUMS)
    assert not list(tmp_path.iterdir())


def test_fetch_never_overwrites_a_users_file(server, saved, tmp_path):
    path = saved("mine", "test_FD001.txt")
    with pytest.raises(InputError, match="differs from NASA's"):
        fetch(tmp_path, server.url)
    assert path.read_text() == "mine"


def test_the_pinned_sums_are_those_of_nasas_files(server, tmp_path, public_data):
    server.body = zipped({name: (public_data / "cmapss" / name).read_bytes() for name in NASA_SUMS})
    assert len(list(fetch(tmp_path, server.url).iterdir())) == 12


@pytest.mark.parametrize("subset", ["FD001", "FD002", "FD003", "FD004"])
def test_nasas_files_give_the_numbers_that_numpy_reads(public_data, subset):
    fleet = read_fleet(public_data / "cmapss", subset=subset)
    expected = np.loadtxt(public_data / "cmapss" / f"test_{subset}.txt")
    np.testing.assert_array_equal(frame_of(fleet).astype(float), expected)
    assert lives(fleet) == np.loadtxt(public_data / "cmapss" / f"RUL_{subset}.txt").tolist()
    assert fleet.notes == ()


def first_three(public_data, part):
    fleet = read_fleet(public_data / "cmapss", subset="FD001", part=part)
    return replace(fleet, histories=fleet.histories[:3])


@pytest.mark.parametrize(
    "name",
    [
        "azure_PM_train.txt",
        "semicolon_header_p1_s1.csv",
        "unit_no_time_cycles_s_1.csv",
        "nasa_symbols.xlsx",
        "trap_sensor1_to_24_crlf.csv",
    ],
)
def test_exports_of_the_training_file(public_data, name):
    assert_same(read_fleet(public_data / "exports" / name), first_three(public_data, "train"))


@pytest.mark.parametrize("truth", ["azure_PM_truth.txt", "RUL_with_header.csv"])
def test_exports_of_the_test_file(public_data, truth):
    fleet = read_fleet(public_data / "exports/semicolon_noheader_PM_test.csv", rul=public_data / "exports" / truth)
    assert_same(fleet, first_three(public_data, "test"))
    assert lives(fleet) == [112, 98, 69]


def test_the_other_exports(public_data):
    dropped = read_fleet(public_data / "exports/dropped_sensors_capped_rul.csv")
    assert (len(dropped.features), lives(dropped)) == (13 + 3, [0, 0, 0])
    text_cells = read_fleet(public_data / "exports/phm08_text_cells.xlsx")
    assert [(history.values.shape[1], history.gaps) for history in text_cells.histories] == [(24, ())] * 3
    with pytest.raises(InputError, match=r"one row per engine.*already scaled"):
        read_fleet(public_data / "exports/scaled_last_cycle_only.parquet")
