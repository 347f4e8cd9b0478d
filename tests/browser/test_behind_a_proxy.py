"""The console as it is deployed: two replicas on PostgreSQL, behind nginx with TLS."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect

from tests.api.calls import train_tennis
from tests.browser.conftest import KEY
from tests.postgres import Postgres
from tests.servers import Server, eventually
from whytree.api.common.access import SESSION_COOKIE

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  upstream replicas {{ {replicas} }}
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location / {{
      proxy_pass http://replicas; proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto https;
      add_header X-Replica $upstream_addr always;
    }}
  }}
}}
"""


@contextmanager
def tls_proxy(folder, servers):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert nginx, "This test needs nginx (on Debian, the package nginx-light)."
    certify = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    )
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    replicas = "".join(f"server {server.url.removeprefix('http://')};" for server in servers)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(replicas=replicas, port=port))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually((folder / "nginx.pid").exists)
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_one_session_holds_on_both_replicas_and_its_cookie_never_leaves_tls(browser, tmp_path):
    with ExitStack() as stack:
        database_url, servers = stack.enter_context(Postgres()).new_database(), []
        for name in ("first", "second"):
            servers.append(
                Server(tmp_path / name, database_url=database_url, admin_key=KEY, workers=1, job_workers=1)
            )
            stack.callback(servers[-1].stop)
        url = stack.enter_context(tls_proxy(tmp_path, servers))
        page = stack.enter_context(browser.new_context(base_url=url, ignore_https_errors=True)).new_page()
        servers[0].client.headers["Authorization"] = f"Bearer {KEY}"
        train_tennis(servers[0].client)

        page.goto("/console/models/tennis/versions/1")
        page.get_by_label("Key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Predict").click()
        expect(page.locator(".answer")).to_contain_text("Play = ")
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")

        def answers():
            """By replica, for someone who has kept the cookie."""
            headers = {"Cookie": f"{SESSION_COOKIE}={cookie['value']}"}
            found = [page.request.get("/models", headers=headers) for _ in range(6)]
            return sorted({(each.headers["x-replica"], each.status) for each in found})

        assert [status for _, status in answers()] == [200, 200]
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("/console/sign-in")
        assert [status for _, status in answers()] == [401, 401]
