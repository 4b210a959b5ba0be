"""Real servers on loopback, for the benchmarks and the tests. scripts/install-test-tools.sh installs them."""

import glob
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

PASSWORD = "t0psecretword"
_TOOLS = Path(__file__).parent.parent / ".venv-tools" / "bin"


def _program(name: str) -> str:
    folders = [os.environ["PATH"], str(_TOOLS), *glob.glob("/usr/lib/postgresql/*/bin")]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        raise RuntimeError(f"{name} is not installed. Run scripts/install-test-tools.sh.")
    return found


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def _running(command: list[Any], folder: str, is_ready: Callable[[], object], **options: Any) -> Iterator[None]:
    log = Path(folder, "log")
    with log.open("w") as file:
        server = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=file, stderr=file, **options)
    try:
        deadline = time.monotonic() + 120
        while True:
            with suppress(Exception):
                is_ready()
                break
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield
    finally:
        server.kill() if "weed" in str(command[0]) else server.send_signal(3)  # PostgreSQL's immediate shutdown
        server.wait()


@contextmanager
def postgres() -> Iterator[str]:
    """The URL of a superuser."""
    import psycopg

    (port,), user = free_ports(1), "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    url = f"postgresql://writer:{PASSWORD}@127.0.0.1:{port}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        options = ["--username=writer", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        initdb = _program("initdb")
        subprocess.run([initdb, "--no-sync", *options, "data"], cwd=folder, user=user, check=True, capture_output=True)
        command = [Path(initdb).with_name("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with _running(command, folder, lambda: psycopg.connect(url).close(), user=user):
            yield url


@contextmanager
def s3() -> Iterator[dict[str, str]]:
    """SeaweedFS with a bucket named lake: the environment that leads every library to it, and to nothing else."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": "writer",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    identity = {"name": "writer", "credentials": [{"accessKey": "writer", "secretKey": PASSWORD}], "actions": ["Admin"]}

    def can_write() -> None:
        store = bucket_client(environment)
        with suppress(FileExistsError):
            store.mkdir("lake")
        store.pipe("lake/ready", b"yes")

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [_program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3"]
        command += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.peers=none"]
        command += ["-master.volumeSizeLimitMB=1024", "-volume.max=20", *(f"-{k}={v}" for k, v in ports.items())]
        with _running(command, folder, can_write):
            yield environment


def bucket_client(environment: dict[str, str]) -> Any:
    from s3fs import S3FileSystem

    key, secret, url = (environment[f"AWS_{n}"] for n in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL"))
    options = {"client_kwargs": {"region_name": environment["AWS_REGION"]}, "use_listings_cache": False}
    return S3FileSystem(key=key, secret=secret, endpoint_url=url, skip_instance_cache=True, **options)


class Web(ThreadingHTTPServer):
    """Serves a folder, with ranges, and notes what it sent."""

    request_queue_size = 64

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Files)
        self.folder, self.url, self.has_ranges = folder, f"http://127.0.0.1:{self.server_port}", True
        self.sent: list[tuple[str, int, int]] = []
        self.headers: dict[str, str | None] = {}
        """In place of its own."""
        self.before: Callable[[BaseHTTPRequestHandler], object] = lambda request: None
        """If it gives something true, it has answered."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """A client may hang up."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Files(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: Web

    def do_GET(self) -> None:
        if self.server.before(self):
            return
        path = self.server.folder / unquote(urlsplit(self.path).path[1:])
        if not path.is_file():
            self.send_error(404)
            return
        size = path.stat().st_size
        span = re.fullmatch(r"bytes=(\d*)-(\d+)", self.headers.get("Range", "")) if self.server.has_ranges else None
        start, stop = 0, size
        if span:
            start, stop = (
                (int(span[1]), min(int(span[2]) + 1, size)) if span[1] else (max(size - int(span[2]), 0), size)
            )
        headers = {"Content-Length": str(stop - start), "ETag": f'"{path.stat().st_mtime_ns}"'}
        headers |= {"Content-Range": f"bytes {start}-{stop - 1}/{size}"} if span else {}
        self.send_response(206 if span else 200)
        for name, value in (headers | self.server.headers).items():
            if value:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.server.sent.append((path.name, start, stop))
            with path.open("rb") as file:
                self.connection.sendfile(file, start, stop - start)

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass
