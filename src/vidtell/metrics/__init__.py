"""BLEU, METEOR, ROUGE-L and CIDEr-D as the COCO scorer gives them, without Java or torch."""

from vidtell.metrics.cider import Cider
from vidtell.metrics.results import METRICS, Difference, Scores, paired_test
from vidtell.metrics.scorer import Scorer, score
from vidtell.metrics.tokenizer import tokenize

__all__ = ["METRICS", "Cider", "Difference", "Scorer", "Scores", "paired_test", "score", "tokenize"]
