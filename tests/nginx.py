"""A real nginx in front of some services."""

import subprocess
from contextlib import contextmanager

from tests.servers import eventually, free_port, is_listening, program

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; client_max_body_size 0;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  upstream replicas {{ {replicas} }}
  server {{
    listen 127.0.0.1:{port} {tls};
    location / {{ return 404; }}
    location {prefix}/ {{
      proxy_pass http://replicas/; proxy_set_header Host $http_host;
      add_header X-Replica $upstream_addr always;
      {directives}
    }}
  }}
}}
"""
TLS = "ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem"
CERTIFY = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
PREFIX = "/risk/whytree"


@contextmanager
def proxy(folder, servers, directives="", *, has_tls=False):
    """Yields the address under which it offers them. Nothing answers outside it."""
    if has_tls:
        subprocess.run(CERTIFY.split(), cwd=folder, check=True, capture_output=True)
    replicas = "".join(f"server {server.url.removeprefix('http://')};" for server in servers)
    port = free_port()
    (folder / "nginx.conf").write_text(
        CONFIGURATION.format(
            replicas=replicas, port=port, tls=TLS * has_tls, prefix=PREFIX, directives=directives
        )
    )
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: is_listening(port))
            yield f"http{'s' * has_tls}://127.0.0.1:{port}{PREFIX}/"
        finally:
            process.terminate()
