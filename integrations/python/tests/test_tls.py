"""Sending to a `woulddeny serve` whose certificate a private authority has signed."""

import os
import socket
import subprocess

import pytest
from support import ENV

from woulddeny import Recorder
from woulddeny.sinks import HTTPSink, SinkError

BINARY = os.environ.get("WOULDDENY_BINARY", "")


@pytest.fixture
def serve(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-out", cert, "-keyout", key]
    make += ["-subj", "/CN=serve", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(make, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [BINARY, "serve", "--listen", address, "--tls-cert", cert, "--tls-key", key, "--data", tmp_path / "data"]
    with subprocess.Popen(command, env=ENV, stderr=subprocess.PIPE, text=True) as process:
        assert any("listening" in line for line in process.stderr)
        yield f"https://{address}", cert
        process.kill()


@pytest.mark.skipif(not BINARY, reason="set WOULDDENY_BINARY to the path of the woulddeny binary")
def test_only_the_given_authority_makes_serve_trusted(serve):
    url, cert = serve
    with pytest.raises(SinkError, match="CERTIFICATE_VERIFY_FAILED"):
        HTTPSink(url, None).write(b'{"tool":"t"}')
    recorder = Recorder(url, ca=cert)
    recorder.report_outcome("s", task_success=True)
    assert recorder.flush(30) and recorder.dropped == 0
    recorder.close()


def test_an_authority_is_refused_without_tls():
    with pytest.raises(ValueError, match="https://"):
        Recorder("http://127.0.0.1:7878", ca="ca.pem")
