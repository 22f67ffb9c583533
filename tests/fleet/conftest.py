import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text, bytes or a data frame as a file."""

    def save(content, name="fleet.csv", **options):
        path = tmp_path / name
        if isinstance(content, str | bytes):
            path.write_bytes(content if isinstance(content, bytes) else content.encode(**options))
        else:
            write = {".xlsx": content.to_excel, ".parquet": content.to_parquet}.get(path.suffix, content.to_csv)
            write(path, **{"index": False, **options})
        return path

    return save
