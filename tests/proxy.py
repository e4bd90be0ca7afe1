"""nginx on loopback, with TLS and a certificate of its own, in front of another server."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.exchange.servers import free_port
from tests.ui.web.servers import wait_for


@contextmanager
def https_proxy(folder, location):
    """Yield its address and its certificate. `location` is the body of nginx's `location /`."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not (nginx and shutil.which("openssl")):
        pytest.skip("needs nginx and openssl")
    port, certificate, key = free_port(), folder / "proxy.pem", folder / "proxy.key"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    temporary = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}} http "
        f"{{ access_log off; {temporary} "
        f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key}; "
        f"location / {{\n{location}\n}} }} }}"
    )

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([nginx, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            wait_for(listening, "nginx")
            yield f"https://127.0.0.1:{port}", certificate
        finally:
            process.kill()
