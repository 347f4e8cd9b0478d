"""The console as it is deployed: two replicas on PostgreSQL, behind nginx with TLS."""

from contextlib import ExitStack

from playwright.sync_api import expect

from tests.api.calls import train_tennis
from tests.browser.conftest import KEY
from tests.nginx import PREFIX, proxy
from tests.postgres import Postgres
from tests.servers import Server
from whytree.api.common.access import SESSION_COOKIE


def test_one_session_holds_on_both_replicas_and_its_cookie_never_leaves_tls(browser, tmp_path):
    with ExitStack() as stack:
        database_url, servers = stack.enter_context(Postgres()).new_database(), []
        for name in ("first", "second"):
            servers.append(
                Server(
                    tmp_path / name,
                    url_prefix=PREFIX,
                    database_url=database_url,
                    admin_key=KEY,
                    workers=1,
                    job_workers=1,
                )
            )
            stack.callback(servers[-1].stop)
        url = stack.enter_context(proxy(tmp_path, servers, has_tls=True))
        page = stack.enter_context(browser.new_context(base_url=url, ignore_https_errors=True)).new_page()
        servers[0].client.headers["Authorization"] = f"Bearer {KEY}"
        train_tennis(servers[0].client)

        page.goto("console/models/tennis/versions/1")
        page.get_by_label("Key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Predict").click()
        expect(page.locator(".answer")).to_contain_text("Play = ")
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Strict")
        assert cookie["path"].rstrip("/") == PREFIX

        def answers():
            """By replica, for someone who has kept the cookie."""
            headers = {"Cookie": f"{SESSION_COOKIE}={cookie['value']}"}
            found = [page.request.get("models", headers=headers) for _ in range(6)]
            return sorted({(each.headers["x-replica"], each.status) for each in found})

        assert [status for _, status in answers()] == [200, 200]
        page.get_by_role("button", name="Sign out").click()
        page.wait_for_url("console/sign-in")
        assert [status for _, status in answers()] == [401, 401]
