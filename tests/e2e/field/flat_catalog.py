"""An Iceberg REST catalog whose namespaces do not nest, and a check of SigV4 as AWS makes it."""

import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from e2e.field.disk import Disk
from e2e.field.mock_server import Request
from harness import Key

PREFIX = "catalogs/123456789012%3Alake"


def refusal(status: int, message: str) -> tuple[int, object]:
    return status, {"error": {"code": status, "type": "RESTException", "message": message}}


@dataclass(frozen=True)
class Signer:
    """Whose signatures a server takes."""

    key: Key
    service: str
    region: str
    token: str | None = None

    def signed(self, request: Request) -> bool:
        pattern = r"AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
        found = re.fullmatch(pattern, request.headers.get("authorization", ""))
        if not found or request.headers.get("x-amz-security-token") != self.token:
            return False
        scope, names, signature = found.groups()
        target, time = urlsplit(request.target), request.headers["x-amz-date"]
        query = urlencode(parse_qsl(target.query, keep_blank_values=True), quote_via=quote)
        headers = {name: request.headers[name] for name in names.split(";")}
        again = AWSRequest(request.method, f"http://{headers['host']}{target.path}?{query}", headers, request.body)
        again.context["timestamp"] = time
        auth = SigV4Auth(Credentials(self.key.id, self.key.secret), self.service, self.region)
        expected = auth.signature(auth.string_to_sign(again, auth.canonical_request(again)), again)
        return (scope, signature) == (auth.scope(again), expected)


@dataclass
class FlatCatalog:
    """It lists one name a page, and has no views."""

    # The metadata file of each table, by namespace and name.
    tables: dict[str, dict[str, str]] = field(default_factory=dict)
    # The status of a listing with `parent`. With 200, the parameter is ignored.
    parent_status: int = 400
    signer: Signer | None = None

    def answer(self, request: Request) -> tuple[int, object]:
        if self.signer and not self.signer.signed(request):
            return 403, {"message": "The request signature does not match"}
        target = urlsplit(request.target)
        query = dict(parse_qsl(target.query))
        if target.path == "/iceberg/v1/config":
            return 200, {"defaults": {}, "overrides": {"prefix": PREFIX}}
        match [unquote(part) for part in target.path.removeprefix(f"/iceberg/v1/{PREFIX}/").split("/")]:
            case ["namespaces"] if "parent" in query and self.parent_status != 200:
                return refusal(self.parent_status, "parent is not served")
            case ["namespaces"]:
                return _page("namespaces", [[name] for name in self.tables], query)
            case ["namespaces", namespace] if namespace in self.tables:
                return 200, {"namespace": [namespace], "properties": {}}
            case ["namespaces", namespace, "tables"] if namespace in self.tables:
                names = [{"namespace": [namespace], "name": name} for name in self.tables[namespace]]
                return _page("identifiers", names, query)
            case ["namespaces", namespace, "tables", name]:
                file = self.tables[namespace][name]
                return 200, {"metadata-location": file, "metadata": json.loads(Disk().read(file))}
        return refusal(404, "no such thing")


def _page(member: str, entries: list, query: dict[str, str]) -> tuple[int, object]:
    """Tokens have characters that must be escaped, in the request and in its signature."""
    at = int(query.get("pageToken", "0").removeprefix("a+b/c d="))
    return 200, {member: entries[at : at + 1], "next-page-token": f"a+b/c d={at + 1}" if entries[at + 1 :] else None}
