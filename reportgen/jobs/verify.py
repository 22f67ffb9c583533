"""The `verify` job."""

from reportgen.errors import InputError
from reportgen.evidence.verifying import Verification, no_verdict, verify_package
from reportgen.jobs.options.delivery import VerifyOptions
from reportgen.progress import Progress


def verify(options: VerifyOptions, progress: Progress) -> Verification:
    try:
        return verify_package(options.package, options.trust, options.replay, progress)
    except InputError:
        raise
    except Exception as error:  # whatever is wrong with a package is returned, so this is about us or the machine
        raise InputError(f"No verdict on the package: {no_verdict(error)}") from error
