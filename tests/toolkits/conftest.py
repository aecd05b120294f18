"""A package index on loopback, with tiny made-up wheels."""

import base64
import hashlib
import io
import os
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from conformance.toolkits import folders
from conformance.toolkits import index as index_client


def wheel_of(package, version, files, requires=()):
    stem = f"{package.replace('-', '_')}-{version}"
    metadata = [f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"]
    metadata += [f"Requires-Dist: {requirement}\n" for requirement in requires]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
        archive.writestr(f"{stem}.dist-info/METADATA", "".join(metadata))
        tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        archive.writestr(f"{stem}.dist-info/WHEEL", tags)
        archive.writestr(f"{stem}.dist-info/RECORD", "")
    return f"{stem}-py3-none-any.whl", data.getvalue()


class Index(ThreadingHTTPServer):
    wheel_of = staticmethod(wheel_of)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.wheels = {}
        self.yanked = set()
        self.requests = []
        self.faults = []  # what goes wrong with each of the next downloads
        self.status = None
        self.login = None
        self.hiccups = []  # a status or a delay for each of the next requests

    def publish(self, package, version, files=(), requires=(), yanked=False):
        name, data = wheel_of(package, version, dict(files), requires)
        self.wheels[name] = data
        if yanked:
            self.yanked.add(name)

    def publish_linker(self, version):
        package = "nvidia-nvjitlink" + "-cu12" * version.startswith("12.")
        self.publish(package, version, {"nvidia/x/lib/libnvJitLink.so.1": f"linker {version}"})

    def publish_nvrtc(self, version, **options):
        package = "nvidia-cuda-nvrtc" + "-cu12" * version.startswith("12.")
        names = ("libnvrtc.so.1", "libnvrtc.alt.so.1", "libnvrtc-builtins.so.1")
        self.publish(package, version, {f"nvidia/x/lib/{n}": version for n in names}, **options)

    def save(self, folder, *starts):
        folder.mkdir(exist_ok=True)
        for name, data in self.wheels.items():
            if name.startswith(starts):
                (folder / name).write_bytes(data)
        return folder

    def downloads(self):
        return [path for path in self.requests if path.startswith("/files/nvidia")]

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        *_, kind, name = self.path.strip("/").split("/")
        hiccup = index.hiccups.pop(0) if index.hiccups else 0
        if hiccup >= 400:
            return self.send_error(hiccup)
        time.sleep(hiccup)
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if index.login and login.decode() != index.login:
            return self.send_error(401)
        if index.status:
            return self.send_error(index.status)
        if kind == "files":
            data, fault = index.wheels[name], index.faults.pop() if index.faults else None
            sent = {"cut": data[:50], "altered": data[:-1] + b"!"}.get(fault, data)
            return self.reply(sent, len(data), "application/zip")
        page = "".join(
            f'<a href="/files/{wheel}#sha256={hashlib.sha256(data).hexdigest()}"'
            f"{' data-yanked=' + repr('broken') if wheel in index.yanked else ''}>{wheel}</a>"
            for wheel, data in index.wheels.items()
            if wheel.startswith(name.replace("-", "_") + "-")
        )
        return self.reply(page.encode(), len(page), "text/html") if page else self.send_error(404)

    def do_HEAD(self):
        size = len(self.server.wheels.get(self.path.rpartition("/")[2], b""))
        self.reply(b"", size, "application/zip")  # also tells uv that ranges are not served

    def reply(self, body, length, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def bare_host(tmp_path, monkeypatch):
    """An empty cache, no index settings and no installed CUDA."""
    for name in list(os.environ):
        if name.startswith(
            ("PIP_", "UV_", "CUDA_", "CONDA_", "CONFORMANCE_", "REQUESTS_CA_", "CURL_CA_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CONFORMANCE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(folders, "_SYSTEM_FOLDERS", ())
    monkeypatch.setattr(index_client, "_dead_sources", {})
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def index(bare_host, monkeypatch):
    server = Index()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("PIP_INDEX_URL", server.url)
    for version in ("12.3.52", "12.6.20", "12.6.85", "12.8.93", "13.0.88", "13.1.9", "13.1.115"):
        server.publish_linker(version)
    server.publish_linker("0.0.1")
    server.publish_linker("13.2.1rc1")
    for version in ("12.6.20", "12.6.80", "12.6.86", "13.0.90", "13.1.115"):
        server.publish_nvrtc(version)
    pins = ["nvidia-nvjitlink-cu12==12.6.85.*; extra == 'a'", "nvidia-cuda-nvrtc-cu12==12.6.80.*"]
    server.publish("cuda-toolkit", "12.6.3", requires=pins)
    pins = ["nvidia-nvjitlink<14,>=13.0.88", "nvidia-cuda-nvrtc==13.0.88.*"]
    server.publish("cuda-toolkit", "13.0.3.0", requires=pins)
    yield server
    server.stop()
