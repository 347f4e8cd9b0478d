"""What is particular to PgBouncer. `make test-postgres` runs the API's and the jobs' tests through it."""

import subprocess

import psycopg

from tests.api.calls import SUNNY, predict, train_tennis
from tests.postgres import Pooled
from tests.servers import WHYTREE, environment

LEFT_BEHIND = """
SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'DateStyle')
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
UNION ALL SELECT pg_listening_channels()
"""


def test_nothing_is_left_in_a_session_for_the_next_program(start_server, tmp_path):
    with Pooled() as pooler:
        url = pooler.new_database()
        server = start_server(database_url=url)
        train_tennis(server.client)
        assert {predict(server.client, "tennis", row=SUNNY)["prediction"] for _ in range(30)} == {"No"}
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as other:
            assert [row for _ in range(25) for row in other.execute(LEFT_BEHIND)] == []
        server.stop()

        command = [*WHYTREE, "backup", tmp_path / "backup"]
        backup = subprocess.run(command, env=environment(database_url=url), capture_output=True, text=True)
        assert (backup.returncode, "the server itself" in backup.stderr) == (1, True)
