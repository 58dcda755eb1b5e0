from vidtell.progress import reporter

REPORTER = reporter(verbose=True)
track = REPORTER.track
