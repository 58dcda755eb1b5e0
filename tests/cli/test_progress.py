from vidtell.progress import reporter


def test_a_log_gets_a_line_now_and_then_whose_rate_leaves_out_loading(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr("vidtell.progress.monotonic", lambda: now[0])
    with reporter(verbose=True).meter(1000, "Captioning") as update:
        for now[0], done in [(29, 1), (49, 41), (69, 81)]:
            update(done)
    assert capsys.readouterr() == ("", "Captioning: 41 of 1,000, 2.0 it/s, 0:08:00 left\n")


def test_a_terminal_gets_a_bar_and_nothing_is_printed_unasked(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    for verbose in (False, True):
        report = reporter(verbose)
        assert list(report.track("abc", 3, "Captioning")) == list("abc")
        report.note("Done\x07")
        said = capsys.readouterr().err
        assert ("3/3" in said and said.endswith("Done\\x07\n")) if verbose else not said
