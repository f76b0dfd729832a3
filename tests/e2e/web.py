"""A client of the manager's HTTP server, which holds each answer to the OpenAPI description."""
import dataclasses
import http.client
import json
import re
import ssl
import urllib.parse

import jsonschema

from harness import PATIENCE, ROOT

DESCRIPTION = json.loads((ROOT / "runtime/http/openapi.json").read_text())
OPERATIONS = {(method.upper(), "/api/v1" + path): operation
              for path, methods in DESCRIPTION["paths"].items()
              for method, operation in methods.items()}


def closed(schema):
    """The same, but a field that it does not describe is a fault."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {**extra, **{key: closed(value) for key, value in schema.items()}}


def validate(value, schema):
    jsonschema.Draft202012Validator(
        closed({**schema, "components": DESCRIPTION["components"]})).validate(value)


@dataclasses.dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Web:
    def __init__(self, cluster, *token_options, user=None, authority=None):
        self.url = cluster.json("info")["http_url"]
        self.token = cluster.ok("token", *token_options, user=user).strip()
        self.headers = {"Authorization": f"Bearer {self.token}"}
        self.authority = authority
        self.succeeded = set()

    def connect(self):
        place = urllib.parse.urlsplit(self.url)
        if place.scheme == "http":
            return http.client.HTTPConnection(place.netloc, timeout=PATIENCE)
        return http.client.HTTPSConnection(
            place.netloc, timeout=PATIENCE, context=ssl.create_default_context(
                cafile=self.authority))

    def open(self, method, path, body=None, headers=None):
        connection = self.connect()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        connection.request(method, path, data, self.headers if headers is None else headers)
        return connection.getresponse()

    def call(self, method, path, body=None, headers=None):
        with self.open(method, path, body, headers) as response:
            answer = Answer(response.status, response.headers, response.read().decode())
        self.hold_to_description(method, path, body, answer)
        return answer

    def ok(self, method, path, body=None):
        answer = self.call(method, path, body)
        assert answer.status in (200, 201, 202), answer.text
        return answer.json

    def get(self, path):
        return self.ok("GET", path)

    def watch(self, *paths):
        """Yields each event."""
        query = urllib.parse.urlencode([("watch", path) for path in paths])
        with self.open("GET", f"/api/v1/events?{query}") as response:
            assert response.headers["Content-Type"] == "text/event-stream"
            self.succeeded.add(("GET", "/api/v1/events"))
            while line := response.readline():
                if line.startswith(b"data: "):
                    yield json.loads(line[6:])

    def hold_to_description(self, method, target, body, answer):
        path, _, query = target.partition("?")
        if not path.startswith("/api/"):
            return
        if answer.status >= 400:
            return validate(answer.json, DESCRIPTION["components"]["schemas"]["Error"])
        [key] = [key for key in OPERATIONS if key[0] == method
                 and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key[1]), path)]
        operation = OPERATIONS[key]
        assert set(urllib.parse.parse_qs(query)) <= {
            parameter.get("name") for parameter in operation.get("parameters", [])}
        if isinstance(body, dict):
            validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        [(kind, content)] = operation["responses"][str(answer.status)]["content"].items()
        assert answer.headers["Content-Type"].startswith(kind)
        validate(answer.json if kind == "application/json" else answer.text, content["schema"])
        self.succeeded.add(key)
