#!/bin/sh
# Installs what pip cannot, on Debian and Ubuntu, and only if it is missing: Pango, HarfBuzz's subsetter and venv.
set -eu
python=$1

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 14))'; then
    echo "reportgen needs Python 3.14. Install it, or name it with: make PYTHON=/path/to/python3.14" >&2
    exit 2
fi
command -v apt-get >/dev/null || exit 0

missing=
for package in libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0; do
    dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
        missing="$missing $package"
done
"$python" -c 'import ensurepip' 2>/dev/null ||
    missing="$missing $("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
[ -n "$missing" ] || exit 0

echo "Installing$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
