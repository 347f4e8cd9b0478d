"""`client.predict_arrow`, and the command that saves its answer."""

import polars as pl

from tests.client.test_commands import WEATHER, run


def test_a_frame_a_file_and_rows_get_the_same_answers(whytree, tmp_path):
    whytree.train("outing", WEATHER, target="Play", algorithm="c45")
    frame = pl.read_csv(WEATHER)
    run("predict", "outing", WEATHER, "--output", tmp_path / "answers.arrows")
    saved = pl.read_ipc_stream(tmp_path / "answers.arrows")
    assert saved["prediction"].to_list() == frame["Play"].to_list()
    for table in (frame, frame.to_dicts()):
        assert pl.read_ipc_stream(whytree.predict_arrow("outing", table)).equals(saved)
