import stat
import subprocess

from tests.api.calls import SUNNY, predict, train_tennis
from tests.servers import WHYTREE, Server, environment


def back_up(storage, file):
    return subprocess.run(
        [*WHYTREE, "backup", file], env=environment(**storage), capture_output=True, text=True, check=False
    )


def test_a_backup_of_a_running_service_restores_its_models(new_storage, tmp_path):
    storage, restored, file = new_storage(), new_storage(), tmp_path / "backup"
    server = Server(**storage, workers=1, job_workers=1)
    try:
        train_tennis(server.client)
        answer = predict(server.client, "tennis", row=SUNNY)
        assert back_up(storage, file).returncode == 0
    finally:
        server.stop()
    assert (stat.S_IMODE(file.stat().st_mode), list(tmp_path.iterdir())) == (0o600, [file])
    assert "exists already" in back_up(storage, file).stderr
    if "database_url" in restored:
        subprocess.run(["pg_restore", "-1", "-d", restored["database_url"], file], check=True)
    else:
        assert "There is no database" in back_up(restored, tmp_path / "other").stderr
        file.rename(restored["home"] / "whytree.db")
    server = Server(**restored, workers=1, job_workers=1)
    try:
        assert predict(server.client, "tennis", row=SUNNY) == answer
    finally:
        server.stop()
