"""A loopback proxy that makes MinIO answer as late as a real S3 does, and that counts requests and bytes.

with bucket(folder) as data, distant() as traffic:
    run = timed(binary, "fit", data, "-k", 8, runs=1)
    print(run.seconds, traffic.requests.total(), traffic.downloaded)
    traffic.reset()
"""

import asyncio
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

S3_DELAY_SECONDS = 0.040
CHUNK_BYTES = 1 << 20
# A client sends no request before it has the reply to its last, so a request line is always at the start of a chunk.
REQUEST_LINE = re.compile(rb"(GET|HEAD|PUT|POST|DELETE) /\S* HTTP/1\.1\r\n")


@dataclass
class Traffic:
    """What has passed the proxy. Requests are counted by method, and bytes include the headers."""

    requests: Counter[str] = field(default_factory=Counter)
    uploaded: int = 0
    downloaded: int = 0
    # The time during which at least one request was being delayed. It counts requests side by side only once.
    delayed_seconds: float = 0

    def reset(self) -> None:
        self.requests.clear()
        self.uploaded = self.downloaded = 0
        self.delayed_seconds = 0


@dataclass
class Proxy:
    server_port: int
    delay_seconds: float
    traffic: Traffic = field(default_factory=Traffic)
    delayed_until: float = 0

    async def delay(self) -> None:
        until = time.monotonic() + self.delay_seconds
        self.traffic.delayed_seconds += min(self.delay_seconds, until - self.delayed_until)
        self.delayed_until = until
        await asyncio.sleep(self.delay_seconds)

    async def relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.server_port, limit=CHUNK_BYTES)
        await asyncio.gather(self.send_requests(from_client, to_server), self.send_replies(from_server, to_client))

    async def send_requests(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while chunk := await source.read(CHUNK_BYTES):
                if request := REQUEST_LINE.match(chunk):
                    self.traffic.requests[request[1].decode()] += 1
                    await self.delay()
                self.traffic.uploaded += len(chunk)
                target.write(chunk)
                await target.drain()
        target.close()

    async def send_replies(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while chunk := await source.read(CHUNK_BYTES):
                self.traffic.downloaded += len(chunk)
                target.write(chunk)
                await target.drain()
        target.close()


@contextmanager
def distant(delay_seconds: float = S3_DELAY_SECONDS) -> Iterator[Traffic]:
    """Point this process's children at a proxy in front of the MinIO that services.bucket has started."""
    direct = os.environ["AWS_ENDPOINT_URL"]
    proxy = Proxy(urlsplit(direct).port or 80, delay_seconds)
    runner = asyncio.Runner()
    listener = runner.run(asyncio.start_server(proxy.relay, "127.0.0.1", 0, limit=CHUNK_BYTES, backlog=1024))
    loop = runner.get_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield proxy.traffic
    finally:
        os.environ["AWS_ENDPOINT_URL"] = direct
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        runner.close()
