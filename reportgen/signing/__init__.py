"""Keys, signatures and time stamps."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*DSA")  # pyHanko imports DSA, which we never use
    import pyhanko.sign.validation  # noqa: F401
