"""Real container images, made of BusyBox, and a real registry for them on loopback."""
import gzip
import hashlib
import io
import json
import platform
import shutil
import socket
import subprocess
import tarfile
import urllib.request
from pathlib import Path

from harness import PEERS, eventually


def apptainer():
    return Path(subprocess.run([PEERS / "apptainer", "path"], check=True, text=True,
                               stdout=subprocess.PIPE).stdout.strip())


def make_folder(root, label):
    """An image whose /label holds `label`."""
    for name in ("bin", "etc", "tmp", "proc", "sys", "dev", "var/tmp"):
        (root / name).mkdir(parents=True)
    busybox = shutil.copy(shutil.which("busybox"), root / "bin")
    for name in subprocess.run([busybox, "--list"], check=True, text=True, capture_output=True).stdout.split():
        if name != "busybox":
            (root / "bin" / name).symlink_to("busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    (root / "label").write_text(f"{label}\n")
    return root


def make_sif(path, folder):
    program = apptainer()
    subprocess.run([program, "--silent", "build", "--force", path, folder], check=True,
                   env={"PATH": f"{program.parent}:/usr/bin:/bin", "HOME": str(folder.parent)})
    return path


class Registry:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        (folder / "config").write_text(json.dumps({
            "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder / "store")}},
            "http": {"addr": self.address}}))
        self.log = folder / "log"
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(["docker-registry", "serve", folder / "config"], stdout=log, stderr=log)
        eventually(self.answers, "the registry")

    def answers(self):
        try:
            return self.ask("GET", "/v2/")
        except OSError:
            return None

    def ask(self, method, place, data=None, kind="application/octet-stream"):
        url = place if "://" in place else f"http://{self.address}{place}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, data, {"Content-Type": kind}, method=method)) as answer:
            return answer.headers

    def put_blob(self, name, data, kind):
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        self.ask("PUT", self.ask("POST", f"/v2/{name}/blobs/uploads/")["Location"] + f"&digest={digest}", data)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(data)}

    def push(self, name, folder, **config):
        """Makes `folder` the latest image of that name, and gives its reference."""
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.add(folder, ".")
        about = {"architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()], "os": "linux",
                 "config": config,
                 "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()]}}
        kind = "application/vnd.oci.image.manifest.v1+json"
        manifest = {"schemaVersion": 2, "mediaType": kind,
                    "config": self.put_blob(name, json.dumps(about).encode(), "config.v1+json"),
                    "layers": [self.put_blob(name, gzip.compress(layer.getvalue(), 1), "layer.v1.tar+gzip")]}
        self.ask("PUT", f"/v2/{name}/manifests/latest", json.dumps(manifest).encode(), kind)
        return f"{self.address}/{name}:latest"

    def close(self):
        self.process.kill()
        self.process.wait()
