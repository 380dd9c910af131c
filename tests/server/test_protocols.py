"""Live calls to a server process, from simulated Twilio and Asterisk clients."""

import base64
import json
import re
import socket
import struct
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support.audio import encode_telephone_audio, read_samples
from support.calls import CORI_CALL, JOHN_CALL, split_packets
from support.files import DEMO_DIRECTORY, REPOSITORY_ROOT, write_file
from support.ports import find_free_port
from support.servers import API_KEY, ServerProcess, wait_until
from support.uploads import JOHN_1, JOHN_2

# The message types of Asterisk's AudioSocket protocol.
HANGUP = 0x00
CALL_ID = 0x01
DTMF = 0x03
AUDIO = 0x10


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("protocols") / "voices.db") as server:
        server.post_audio("speakers/john/enroll", JOHN_1, JOHN_2)
        yield server


def wait_for_call_status(server, call_id, **expected_fields):
    """Return the call's status as soon as it has `expected_fields`."""

    def get_matching_status():
        status = server.client.get(f"/v1/calls/{call_id}").json()
        return status if expected_fields.items() <= status.items() else None

    return wait_until(get_matching_status)


def send_twilio_event(websocket, event, **fields):
    websocket.send(json.dumps({"event": event, "streamSid": "MZ1", **fields}))


def test_twilio_stream_verifies_inbound_track(server):
    start = {
        "callSid": "CA123",
        "streamSid": "MZ1",
        "tracks": ["inbound", "outbound"],
        "customParameters": {"key": API_KEY, "name": "john", "adapt": "false"},
        "mediaFormat": {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1},
    }
    outbound_packets = iter(split_packets(CORI_CALL))

    with connect(f"{server.websocket_url}/v1/twilio", proxy=None) as websocket:
        send_twilio_event(websocket, "connected", protocol="Call", version="1.0.0")
        send_twilio_event(websocket, "start", start=start)
        send_twilio_event(websocket, "dtmf", dtmf={"track": "inbound_track", "digit": "1"})
        for inbound_packet in split_packets(JOHN_CALL):
            packets = {"inbound": inbound_packet, "outbound": next(outbound_packets, b"")}
            for track, packet in packets.items():
                payload = base64.b64encode(packet).decode()
                media = {"track": track, "chunk": "1", "timestamp": "0", "payload": payload}
                send_twilio_event(websocket, "media", media=media)
        running_status = wait_for_call_status(server, "CA123", status="accepted")
        send_twilio_event(websocket, "stop", stop={"callSid": "CA123"})
        with pytest.raises(ConnectionClosed, match="1000"):
            websocket.recv()

    result = wait_for_call_status(server, "CA123", ended=True)["result"]
    assert not running_status["ended"]
    assert result["accepted"] is True
    assert result["voices"] == 1


def test_server_applies_backpressure_to_fast_sender(server):
    ten_seconds_of_silence = b"\xff" * 80_000
    analyzed_seconds = 0

    with connect(f"{server.websocket_url}/v1/listen", proxy=None) as websocket:
        websocket.send(json.dumps({"key": API_KEY, "encoding": "mulaw"}))
        for _ in range(12):
            websocket.send(ten_seconds_of_silence)
        time.sleep(1)
        with suppress(TimeoutError):
            while True:
                analyzed_seconds = json.loads(websocket.recv(0.3)).get("seconds", 0)

    assert analyzed_seconds < 120


def test_documented_audiosocket_bridge_identifies_caller(server, tmp_path):
    manual = (REPOSITORY_ROOT / "docs/live.md").read_text()
    source = re.search(r"```py\n(.*?)```", manual, re.DOTALL)[1]
    port = find_free_port()
    command = [sys.executable, write_file(tmp_path / "bridge.py", source), server.websocket_url]
    call_id = uuid.uuid4()
    pcm = encode_telephone_audio(read_samples(DEMO_DIRECTORY / "john-3.opus"), "PCM_16")
    audio_messages = [(AUDIO, packet) for packet in split_packets(pcm, 320)]
    messages = [(CALL_ID, call_id.bytes), (DTMF, b"5"), *audio_messages, (HANGUP, b"")]

    with subprocess.Popen(
        [*command, str(port)], env={"EARMARK_API_KEY": API_KEY}, stdout=subprocess.PIPE
    ) as bridge:
        try:
            bridge.stdout.readline()  # the bridge prints a line once it is listening
            with socket.create_connection(("127.0.0.1", port)) as asterisk:
                for message_type, payload in messages:
                    asterisk.sendall(struct.pack(">BH", message_type, len(payload)) + payload)
                status = wait_for_call_status(server, call_id, ended=True)
        finally:
            bridge.kill()

    assert status["status"] == "accepted"
    assert status["speaker"] == "john"
