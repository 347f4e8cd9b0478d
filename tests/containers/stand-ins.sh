#!/usr/bin/env bash
# Makes stand-ins for the official python and postgres images from Debian's packages, so that no image is pulled.
# They are kept between runs; `podman rmi` them to start afresh.
set -euo pipefail
here="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"

if ! podman image exists localhost/whytree-stand-in-python; then
    # shellcheck disable=SC2016
    mmdebstrap --variant=apt --include=python3,python3-venv,libpython3-dev,ca-certificates \
        --customize-hook='chroot "$1" python3 -m venv /usr/local' bookworm - |
        podman import --change 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - localhost/whytree-stand-in-python
fi

podman build --format docker --layers --network host --tag localhost/whytree-stand-in-postgres "$here/postgres"
