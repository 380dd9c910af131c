"""Run nginx and PgBouncer on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.files import REPOSITORY_ROOT, write_file
from support.ports import find_free_port

_NGINX_TEMP_PATH_KINDS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def run_nginx(server, port, *, use_tls=False):
    """Proxy `server` with the manual's nginx block, and yield the directory of logs and spools."""
    manual = (REPOSITORY_ROOT / "docs/service.md").read_text()
    server_block = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    server_block = server_block.replace("http://127.0.0.1:8000", server.url)
    with _create_working_directory() as directory:
        listen_directives = f"listen 127.0.0.1:{port};"
        if use_tls:
            pem_path = _write_self_signed_certificate(directory / "server.pem")
            listen_directives = f"""listen 127.0.0.1:{port} ssl;
                ssl_certificate {pem_path}; ssl_certificate_key {pem_path};"""
        temp_path_directives = "".join(
            f"{kind}_temp_path {directory / kind};" for kind in _NGINX_TEMP_PATH_KINDS
        )
        error_log_path = directory / "error.log"
        config = f"""daemon off; pid {directory}/pid; error_log {error_log_path} info; events {{}}
            http {{
                access_log {directory}/access.log; {temp_path_directives}
                server {{ {listen_directives} {server_block} }}
            }}"""
        config_path = write_file(directory / "nginx.conf", config)
        with _run_daemon("nginx", ["-e", error_log_path, "-c", config_path], port, directory):
            yield directory


@contextmanager
def run_pgbouncer(database_url):
    """Pool connections to a database in transaction mode, and yield the pool's URL."""
    url_parts = urlsplit(database_url)
    database_name = url_parts.path.removeprefix("/")
    port = find_free_port()
    config = f"""[databases]
{database_name} = host=127.0.0.1 port={url_parts.port} user=earmark
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
"""
    with _create_working_directory() as directory:
        config_path = write_file(directory / "pgbouncer.ini", config)
        with _run_daemon("pgbouncer", [config_path], port, directory):
            yield f"postgresql://earmark@127.0.0.1:{port}/{database_name}"


@contextmanager
def _create_working_directory():
    """Yield a temporary directory to which an unprivileged daemon can write."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        yield Path(directory)


def _write_self_signed_certificate(path):
    """Write a private key and its certificate to one PEM file."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout -"
    return write_file(path, subprocess.run(command.split(), capture_output=True, check=True).stdout)


@contextmanager
def _run_daemon(program, arguments, port, directory):
    """Start `program`, wait until it listens on `port`, and terminate it on exit."""
    program_path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if not program_path:
        pytest.skip(f"needs {program}")
    user = "nobody" if os.geteuid() == 0 else None
    command = [program_path, *arguments]
    with subprocess.Popen(command, user=user, cwd=directory, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_listening(port):
                assert process.poll() is None, f"{program} exited during startup"
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
