#!/usr/bin/env bash
# Installs the oldest versions that pyproject.toml allows, and runs the demo and the service on them.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work_directory=$(mktemp -d)
server_pid=
trap '[ -z "$server_pid" ] || kill "$server_pid"; wait; rm -rf "$work_directory"' EXIT
cd "$work_directory"

"${PYTHON:-python$(cat "$repository/.python-version")}" -m venv env
env/bin/python - "$repository/pyproject.toml" >oldest.txt <<'END'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["server"]:
    print(requirement.partition(",")[0].replace(">=", "=="))
END
env/bin/pip install --quiet --only-binary :all: --requirement oldest.txt
env/bin/pip install --quiet --no-deps "$repository"

export EARMARK_MODELS=$work_directory/models EARMARK_API_KEY=a-key-for-this-check-alone no_proxy='*'
HF_HUB_OFFLINE=1 env/bin/earmark demo | tail -n 3
env/bin/earmark models add "$repository/../shared/models/campplus_test_only.onnx"

port=$(env/bin/python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
env/bin/earmark serve --store voices.db --port "$port" &
server_pid=$!
post_audio() {
    curl -fsS --retry 60 --retry-delay 1 --retry-connrefused --stderr curl.log \
        -H "Authorization: Bearer $EARMARK_API_KEY" -F "audio=@$2" "http://127.0.0.1:$port/v1/$1"
}
post_audio speakers/ann/enroll "$repository/../shared/awkward/enrolment.flac"
post_audio "speakers/ann/verify?channel=2" "$repository/../shared/awkward/two-tracks.mp4" | grep '"accepted":true'
