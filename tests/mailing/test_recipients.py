import openpyxl
import pytest

from reportgen.errors import InputError
from reportgen.mailing.recipients import gather_recipients
from reportgen.store.record import EngineRecord, RunRecord, Settings

ENGINES = tuple(
    EngineRecord(name, name, "normal", 9, None, 0, None, None, False) for name in ("3", "34", "81", "EC ABC-1")
)
RECORD = RunRecord(1, "run", "id", None, Settings(languages=("en", "es")), {}, "", {}, True, None, ENGINES, (), (), {})
EXPECTED = [("a@example.org", "Taller Señal", "es", {"3", "34", "81"}), ("b@example.org", "", "en", None)]


def read(path, content=None, to=()):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    people = gather_recipients(to, path, None, RECORD)
    return [(each.address.addr_spec, each.address.display_name, each.language, each.engines) for each in people]


@pytest.mark.parametrize(
    "content",
    [
        "email,name,language,engines\na@example.org,Taller Señal,es,3;34;81\nb@example.org,,,all\n",
        'List\n\nName,Mail,Engines,Lang,Phone\nTaller Señal,a@example.org,"3, 34, 81",ES,1\n,b@example.org,all,,\n',
        "\ufeffemail;name;language;engines\r\na@example.org;Taller Señal;es;3,34,81\r\nb@example.org;;;All\r\n;;;\r\n",
        "correo;nombre;idioma;motores\na@example.org;Taller Señal;es;3 34 81\nb@example.org;;;all\n".encode("cp1252"),
        "email\tlanguage\tengines\nTaller Señal <a@example.org>\tes\t3|34|81\nb@example.org\t\tall\n".encode("utf-16"),
        "email,name,lang,engine\na@example.org,Taller Señal,es,3.0\nA@example.org,,es,34 81\nb@example.org,,,all\n",
    ],
)
def test_reads_lists_as_people_keep_them(tmp_path, content):
    assert read(tmp_path / "list.csv", content) == EXPECTED


def test_reads_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Email", "Name", "Language", "Engines"], ["a@example.org", "Taller Señal", "es", "3, 34"]]
    for row in [["Weekly list"], [], *rows, ["b@example.org", None, None, "all"], ["a@example.org", None, "es", 81]]:
        book.active.append(row)
    book.save(tmp_path / "list.xlsx")
    assert read(tmp_path / "list.xlsx") == EXPECTED


@pytest.mark.parametrize("cell", ["merged", "#N/A", "=B2"])
def test_a_cell_that_is_only_read_as_empty_does_not_give_the_whole_fleet(tmp_path, cell):
    book = openpyxl.Workbook()
    for row in [["email", "engines"], ["a@example.org", 3], ["b@example.org", cell]]:
        book.active.append(row)
    if cell == "merged":
        book.active.merge_cells("B2:B3")
    book.save(tmp_path / "list.xlsx")
    with pytest.raises(InputError, match="row 3"):
        read(tmp_path / "list.xlsx")


def test_comments_are_skipped(tmp_path):
    assert len(read(tmp_path / "list.csv", "email,name\n# shops\n#old@example.org,Old\na@example.org,#2\n")) == 1
    assert len(read(tmp_path / "list.csv", "name,email\n# shops\nNew,a@example.org\n")) == 1


def test_an_engine_id_may_hold_a_space(tmp_path):
    assert read(tmp_path / "list.csv", "email,engines\na@example.org,EC ABC-1; 3\n")[0][3] == {"EC ABC-1", "3"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("email,engnies\na@example.org,3\n", "row 2: column 'engnies'"),
        ("email,engines\na@example.org,3,34\n", "row 2"),
        ("email\na@example.org,3\n", "row 2"),
        ("email,name\na@example.org,3 34\n", "the name '3 34' looks like a list of engines"),
        ("email,name,language,engines\nb@example.org,B,en,3\na@example.org,A\n", "row 3.*engines are empty"),
        ("email,name,engines,ESN\na@example.org,A,,3 34\n", "row 2.*engines are empty"),
        ("email,engines\na@example.org,*\n", "no engine '.'"),
        ("email,engines\na@example.org,3.34\n", "no engine '3.34'"),
        ("email,engines\na@example.org,;\n", "no engine ';'"),
        ("email,engines\na@example.org,3\na@example.org,all\n", "both for the whole fleet"),
        ("email,engines,engine\na@example.org,,3\n", "more than one engines column"),
        ("email,language\na@example.org,fr\n", "no reports in 'fr'"),
        ("email,name\n,Nobody\n", "row 2: '' is not a mail address"),
        ("a@example.org,3\n", "needs a header"),
        ("name,email\n#2 Hangar,a@example.org\n", "row 2: '#2 Hangar' could be a name"),
        ("email,engines\n", "nobody to mail"),
        ('email,name,engines\na@example.org,"Shop,3\n', "quotation mark"),
    ],
)
def test_what_could_show_someone_too_much_or_too_little_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "list.csv", content)


def test_to_cannot_lift_a_limit_in_the_file(tmp_path):
    with pytest.raises(InputError, match="both for the whole fleet"):
        read(tmp_path / "list.csv", "email,engines\na@example.org,3\n", to=["A@example.org"])


def test_a_domain_is_encoded_by_idna_2008(tmp_path):
    assert read(tmp_path / "list.csv", "email\na@Straße.example\n")[0][0] == "a@xn--strae-oqa.example"
