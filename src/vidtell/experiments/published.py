"""The test scores in Tables 1 and 2 of Zhang et al., CVPR 2017, in points. Each is a single run."""

COLUMNS = ("bleu_4", "meteor", "rouge_l", "cider")

PUBLISHED: dict[str, dict[str, tuple[float | None, ...]]] = {
    "msvd": {  # VGG-19 and C3D
        "tddf": (45.8, 33.3, 69.7, 73.0),
        "appearance": (41.6, 30.2, 67.5, 56.3),
        "motion": (41.2, 30.3, 66.7, 54.2),
        "con": (42.8, 31.7, 68.0, 65.2),
        "sum-2": (43.8, 30.7, 68.1, 65.4),
        "max-2": (41.7, 30.8, 67.5, 55.8),
        "sum-3": (44.0, 31.4, 68.4, 60.2),
        "max-3": (45.2, 31.3, 68.7, 66.3),
        "ta": (41.9, 29.6, None, 51.7),  # quoted there from Yao et al., whose features differ
    },
    "msrvtt-vgg": {
        "tddf": (37.3, 27.8, 59.2, 43.8),
        "appearance": (33.8, 26.3, 56.9, 38.4),
        "motion": (36.3, 26.3, 57.5, 39.7),
    },
    "msrvtt-googlenet": {
        "tddf": (37.2, 27.7, 58.6, 44.1),
        "appearance": (32.8, 26.8, 55.9, 39.8),
        "motion": (36.3, 26.3, 57.5, 39.7),
        "con": (36.8, 26.7, 58.3, 40.6),
        "sum-2": (34.0, 25.8, 57.0, 38.2),
        "max-2": (35.3, 26.1, 58.4, 37.4),
    },
}
