"""BLEU, METEOR, ROUGE-L and CIDEr-D as the COCO scorer gives them, without Java or torch."""

from vidtell.metrics.cider import Cider
from vidtell.metrics.tokenizer import tokenize

__all__ = ["Cider", "tokenize"]
