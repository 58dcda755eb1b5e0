import pytest

from vidtell.cli.progress import pace, track


@pytest.mark.parametrize(
    ("done", "total", "rate", "said"),
    [
        (0, 5, 0, "0 of 5"),
        (30, 60, 3, "30 of 60, 3.0 a second, about 10 s left"),
        (120, 4000, 50 / 60, "120 of 4,000, 50.0 a minute, about 1 h 18 min left"),
        (0.25, 1, 1 / 240, "0 of 1, 15.0 an hour, about 3 min left"),
    ],
)
def test_the_rate_and_the_time_left_take_units_that_suit_them(done, total, rate, said):
    assert pace(done, total, rate) == said


def test_a_log_gets_a_line_now_and_then_whose_rate_leaves_out_loading(capsys, monkeypatch):
    monkeypatch.setattr("vidtell.cli.progress.monotonic", iter([0, 29, 49, 69]).__next__)
    assert list(track("abc", 3, "Captioning")) == list("abc")
    assert capsys.readouterr() == ("", "Captioning: 2 of 3, 3.0 a minute, about 20 s left\n")
