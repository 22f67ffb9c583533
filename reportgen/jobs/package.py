"""The `package` job."""

from reportgen.errors import InputError
from reportgen.evidence.packing import Package, write_package
from reportgen.jobs.options.delivery import PackageOptions
from reportgen.progress import Progress
from reportgen.store.finished import read_finished, require_outside


def package(options: PackageOptions, progress: Progress) -> Package:
    read_finished(options.run)
    require_outside(options.run, options.out, "--out")
    if options.out.is_dir():
        raise InputError(f"{options.out} is a folder; --out names the zip file to write.")
    if options.out.exists() and not options.replace:
        raise InputError(f"{options.out} exists already. Choose another name, or give --replace.")
    key = None
    if options.sign is not None:
        from reportgen.signing.keys import load_key

        key = load_key(options.sign, options.timestamp_url)
    return write_package(options.run, options.out, key, options.with_originals, progress)
