"""Asking a local server."""

import urllib.request


def fetch(port: int, path: str) -> tuple[int, str]:
    """The status and the body, or status 0 if nothing answers."""
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""
