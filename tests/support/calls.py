"""Make live calls through an `ApiClient`. The audio is μ-law at 8 kHz."""

from starlette.websockets import WebSocketDisconnect

from support.audio import encode_telephone_audio, read_samples
from support.files import DEMO_DIRECTORY

PACKET_BYTES = 160  # 20 ms
FINISH_EVENT = {"event": "finish"}
JOHN_ENROLLMENT_PATHS = [DEMO_DIRECTORY / "john-1.opus", DEMO_DIRECTORY / "john-2.opus"]
JOHN_CALL = encode_telephone_audio(read_samples(DEMO_DIRECTORY / "john-3.opus"))
CORI_CALL = encode_telephone_audio(read_samples(DEMO_DIRECTORY / "cori-1.opus"))


def split_packets(audio, packet_bytes=PACKET_BYTES):
    return [audio[offset : offset + packet_bytes] for offset in range(0, len(audio), packet_bytes)]


def receive_until_closed(websocket):
    """Return the remaining messages and the close code."""
    messages = []
    while True:
        try:
            messages.append(websocket.receive_json())
        except WebSocketDisconnect as disconnect:
            return messages, disconnect.code


def complete_call(client, audio, **options):
    """Stream `audio` and finish the call. Return the messages and the close code."""
    with client.websocket_connect("/v1/listen") as websocket:
        websocket.send_json({"encoding": "mulaw", **options})
        for packet in split_packets(audio):
            websocket.send_bytes(packet)
        websocket.send_json(FINISH_EVENT)
        return receive_until_closed(websocket)


def drop_call(client, audio, **options):
    """Disconnect without finishing, after 5 s of `audio` are analyzed; immediately if empty."""
    with client.websocket_connect("/v1/listen") as websocket:
        websocket.send_json({"encoding": "mulaw", **options})
        websocket.send_bytes(audio)
        while audio and websocket.receive_json().get("seconds", 0) < 5:
            pass
