"""Large files that go up and come down through the gateway."""

import io
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from botocore.exceptions import BotoCoreError, ClientError

from harness.delegation import vended_config, with_keys
from harness.minio import split_location

from .patience import GIVE_UP_AFTER, PAUSE_AFTER_ERROR
from .workload import Actor, Workload

T = TypeVar("T")

CLIENTS = 4
FILE_BYTES = 32 << 20


class Transfers(Workload):
    def set_up(self) -> None:
        self.client().patch(f"/_admin/warehouses/{self.name}", {"properties": {"storage.access": "gateway"}}).ok()
        self.bucket, self.folder = split_location(self.table("t").create().ok()["metadata"]["location"])
        self.gateways = [with_keys(self.testbed.minio, vended_config(self.table("t").load())) for _ in range(CLIENTS)]
        frontends = {frontend.url for frontend in self.testbed.cluster.frontends}
        assert {s3.meta.endpoint_url.rstrip("/") for s3 in self.gateways} <= frontends

    def actors(self) -> list[Actor]:
        return [Actor(partial(self._round_trip, s3, f"{self.folder}/{n}"), 20) for n, s3 in enumerate(self.gateways)]

    def _round_trip(self, s3: Any, key: str) -> None:
        content = random.randbytes(self.scaled(FILE_BYTES))
        if random.random() < 0.5:
            self._patiently(lambda: s3.put_object(Bucket=self.bucket, Key=key, Body=content))
        else:
            self._patiently(lambda: s3.upload_fileobj(io.BytesIO(content), self.bucket, key))
        read = self._patiently(lambda: s3.get_object(Bucket=self.bucket, Key=key)["Body"].read())
        assert read == content, f"{key} came back changed"

    def _patiently(self, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + GIVE_UP_AFTER
        while True:
            began = time.monotonic()
            try:
                result = call()
            except (BotoCoreError, ClientError) as error:
                self.tally.failed(str(error))
                assert time.monotonic() < deadline, f"a transfer failed for {GIVE_UP_AFTER} s: {error}"
                time.sleep(PAUSE_AFTER_ERROR)
            else:
                self.tally.answered(began)
                return result
