"""The part of a Schema Registry's REST API that its client's serializers and our reader use."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

PASSWORD = "s3cret-word"


class RegistryMock:
    def __init__(self):
        self.schemas, self.subjects, self.is_away = [], {}, False
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body = mock.answer(self.path, self.headers.get("Authorization"), sent and json.loads(sent))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://me:{PASSWORD}@127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def answer(self, target, login, schema):
        url = urlsplit(target)
        if self.is_away:
            return 503, {"error_code": 50003, "message": "no leader"}
        if login != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode():
            return 401, {"error_code": 401, "message": "Unauthorized"}
        match [unquote(part) for part in url.path.strip("/").split("/")]:
            case ["subjects", subject, *_] if schema:
                if schema not in self.schemas:
                    self.schemas.append(schema)
                number = self.subjects[subject] = self.schemas.index(schema) + 1
            case ["subjects", subject, "versions", _]:
                number = self.subjects[subject]
            case ["schemas", "ids", text] if 0 < int(text) <= len(self.schemas):
                number, subject = int(text), None
            case ["schemas", "ids", _]:
                return 404, {"error_code": 40403, "message": "Schema not found"}
            case _:
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        found = self.schemas[number - 1] | {"id": number, "subject": subject, "version": 1}
        if not schema and found.get("schemaType") == "PROTOBUF" and parse_qs(url.query).get("format") != ["serialized"]:
            found["schema"] = 'syntax = "proto3";'  # a registry gives the source text unless it is asked otherwise
        return 200, found
