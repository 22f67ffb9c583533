"""Taking a package apart and putting it together again, as someone who alters one would."""

import hashlib
import json
import zipfile

from reportgen.store.record import encode_record


def unpack(package):
    with zipfile.ZipFile(package) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def pack(files, path, root="bag/"):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(root + name, content)
    return path


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def with_new_manifests(files):
    def manifest(names):
        return "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(names)).encode()

    files = dict(files)
    files["manifest-sha256.txt"] = manifest(name for name in files if name.startswith("data/"))
    unlisted = ("data/", "tagmanifest-sha256.txt", "signature.p7s")
    files["tagmanifest-sha256.txt"] = manifest(name for name in files if not name.startswith(unlisted))
    return files


def forged(files, changes):
    """With changed files of the run, and every hash that anyone can rewrite made to fit."""
    record = json.loads(files["data/run/run.json"])
    record["outputs"] |= {name: sha256(content) for name, content in changes.items()}
    changed = {f"data/run/{name}": content for name, content in changes.items()}
    return with_new_manifests(files | changed | {"data/run/run.json": encode_record(record)})
