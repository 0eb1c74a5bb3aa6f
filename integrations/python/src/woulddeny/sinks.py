"""Where records go: a file, or `woulddeny serve`."""

import http.client
import os
import ssl
import urllib.error
import urllib.request
from typing import Protocol


class SinkError(Exception):
    """Nothing was stored. `retry` says whether another attempt can help."""

    def __init__(self, message: str, *, retry: bool) -> None:
        super().__init__(message)
        self.retry = retry


class Sink(Protocol):
    """Stores JSON Lines, or raises SinkError."""

    def write(self, lines: bytes) -> None: ...


class FileSink:
    """Appends to a file that only its owner can read. It is opened for each batch, so it can be rotated."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)

    def write(self, lines: bytes) -> None:
        try:
            with open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                if file.seek(0, os.SEEK_END):
                    file.seek(-1, os.SEEK_END)
                    # A line cut short by a crash must not swallow the next record.
                    lines = lines if file.read(1) == b"\n" else b"\n" + lines
                file.write(lines)
        except OSError as error:
            raise SinkError(str(error), retry=False) from error


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A followed redirect would turn the POST into a GET and hand the token to another host."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class HTTPSink:
    """Posts to `woulddeny serve`."""

    def __init__(self, url: str, token: str | None, ca: str | os.PathLike[str] | None = None) -> None:
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        trust = ssl.create_default_context(cafile=ca) if ca is not None else None
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=trust))

    def write(self, lines: bytes) -> None:
        self._post("/v1/calls", "application/x-ndjson", lines)

    def write_outcome(self, outcome: bytes) -> None:
        """Stores how one session ended."""
        self._post("/v1/outcomes", "application/json", outcome)

    def ask(self, question: bytes, timeout: float) -> bytes:
        """Gives the answer to an evaluation in AuthZEN's form."""
        return self._post("/access/v1/evaluation", "application/json", question, timeout)

    def _post(self, path: str, content_type: str, body: bytes, timeout: float = 10) -> bytes:
        request = urllib.request.Request(self._url + path, body, self._headers | {"Content-Type": content_type})
        try:
            with self._opener.open(request, timeout=timeout) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            error.close()
            raise SinkError(f"POST {path}: {error}", retry=error.code == 429 or error.code >= 500) from error
        except (OSError, http.client.HTTPException) as error:
            raise SinkError(f"POST {path}: {error}", retry=True) from error
