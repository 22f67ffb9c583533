#!/bin/sh
# Resolves the pins to wheels for every Python version that pyproject.toml names. It installs nothing.
set -eu
uv=${1:-uv}

for version in $(sed -n 's/.*"Programming Language :: Python :: \(3\.[0-9]*\)".*/\1/p' pyproject.toml); do
    for machine in x86_64 aarch64; do
        # lime and bagit are plain Python, but have no wheels.
        "$uv" pip compile pyproject.toml --quiet --extra test --extra lint --constraints constraints.txt \
            --python-version "$version" --python-platform "$machine-manylinux_2_34" \
            --only-binary :all: --no-binary lime,bagit >/dev/null
    done
    echo "The pins resolve for Python $version."
done
