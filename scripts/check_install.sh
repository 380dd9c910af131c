#!/usr/bin/env bash
# Installs the last commit outside the checkout, from a wheel and from a git URL, and runs the demo.
# PYTHON chooses the interpreter, and EXTRAS adds some, as in EXTRAS=server,postgres.
# Root can give RUN_AS=nobody, to run it as a user who has no home and cannot write to the install.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
cd "$work_directory"

"${PYTHON:-python$(cat "$repository/.python-version")}" -m venv env
git clone --quiet "$repository" clone
env/bin/pip wheel --quiet --no-deps --wheel-dir dist ./clone
rm -rf clone
as_user=()
if [ -n "${RUN_AS:-}" ]; then
    chmod a+rx .
    as_user=(runuser -u "$RUN_AS" --)
fi
for source in "$(echo dist/*.whl)${EXTRAS:+[$EXTRAS]}" "git+file://$repository"; do
    env/bin/pip install --quiet "$source"
    "${as_user[@]}" env/bin/earmark demo | tail -n 3
    env/bin/pip uninstall --quiet --yes earmark
done
