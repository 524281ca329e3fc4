"""Runs of `iceraft table import` that may give no secret away."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from harness import Cli, Key, Warehouse
from harness.commits import Json

KEY = Key("AKIAOFTHESOURCE00000", "secret/of+the+source+that+must+stay+hidden")
SESSION_TOKEN = "token/of+the+session+that+must+stay+hidden=="
AWS_KEYS = {"AWS_ACCESS_KEY_ID": KEY.id, "AWS_SECRET_ACCESS_KEY": KEY.secret}


@dataclass(frozen=True)
class Import:
    cli: Cli
    target: Warehouse
    flags: tuple[str, ...]

    def given(self, env: Mapping[str, str | None]) -> "Import":
        return replace(self, cli=replace(self.cli, env={**self.cli.env, **env}))

    def run(self, *flags: str):
        """It logs all that it can."""
        cli = self.given({"RUST_LOG": "trace"}).cli
        done = cli.run("table", "import", "--warehouse", self.target.name, *self.flags, *flags)
        assert "stay+hidden" not in done.stdout + done.stderr and "panicked at" not in done.stderr
        return done

    def report(self, *flags: str, status: int = 0) -> Json:
        done = self.run(*flags, "-o", "json")
        assert done.returncode == status and done.stdout, (done.stdout, done.stderr[-2000:])
        return json.loads(done.stdout)

    def outcomes(self, *flags: str, status: int = 0) -> dict[str, str]:
        """By the dotted name of each namespace, table and view."""
        results = self.report(*flags, status=status)["results"]
        outcomes = {name_of(result): result["outcome"] for result in results}
        assert len(outcomes) == len(results), results
        return outcomes

    def fails(self, *flags: str) -> str:
        """Returns the last lines of stderr, which follow the log."""
        done = self.run(*flags)
        assert done.returncode == 1, done
        return done.stderr[done.stderr.lower().rfind("error: ") :]


def name_of(result: Json) -> str:
    return ".".join([*result["namespace"], *filter(None, [result.get("name")])])
