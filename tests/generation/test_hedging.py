import pytest
import torch

from vidtell.generation.hedging import Hedge
from vidtell.text.vocabulary import Vocabulary

WORDS = Vocabulary(["man", "woman", "lady", "men", "person", "people", "dog"])


@pytest.mark.parametrize(
    ("probabilities", "chosen", "said"),
    [
        ({"man": 0.5, "woman": 0.02, "dog": 0.4}, "man", "man"),
        ({"man": 0.5, "woman": 0.2, "lady": 0.1}, "man", "person"),
        ({"woman": 0.3, "lady": 0.6, "man": 0.05}, "woman", "woman"),
        ({"man": 0.9, "woman": 0.05}, "woman", "person"),
        ({"men": 0.5, "woman": 0.4}, "men", "people"),
        ({"man": 0.3, "woman": 0.3, "dog": 0.4}, "dog", "dog"),
    ],
)
def test_a_gender_is_said_only_when_it_is_clear(probabilities, chosen, said):
    logits = torch.tensor([[probabilities.get(word, 1e-9) for word in WORDS.tokens]]).log()
    (token,) = Hedge(WORDS, logits.device)(logits, torch.tensor([WORDS.find(chosen)]))
    assert WORDS.tokens[token] == said
