import numpy as np
import pytest

from vidtell.errors import VidtellError
from vidtell.metrics import paired_test, score


def system(right, clips, word="thing"):
    """Scores of a system whose ROUGE-L is 1 on the clips in `right`, and 0 on the others."""
    references = {f"{clip:03}": [f"{word}{clip}"] for clip in range(clips)}
    predictions = {c: texts[0] if int(c) in right else "no" for c, texts in references.items()}
    return score(predictions, references, meteor=False)


def test_the_interval_of_a_proportion_is_the_binomial_one():
    margin = 1.96 * np.sqrt(0.3 * 0.7 / 400)
    expected = (0.3 - margin, 0.3 + margin)
    assert system(range(120), 400).intervals["rouge_l"] == pytest.approx(expected, abs=0.005)


def test_the_p_value_of_wins_and_losses_is_the_sign_tests():
    # Eight wins and two losses: 2 * (1 + 10 + 45) of the 1,024 equally likely outcomes.
    first, second = system(range(2, 30), 50), system([0, 1, *range(10, 30)], 50)
    gap = paired_test(first, second)["rouge_l"]
    assert gap.value == pytest.approx(6 / 50)
    assert gap.p_value == pytest.approx(112 / 1024, abs=0.01)
    assert gap.interval == pytest.approx((0, 12 / 50), abs=0.021)
    assert paired_test(second, first)["rouge_l"].p_value == gap.p_value


def test_a_system_does_not_differ_from_itself(recorded):
    scores = score(recorded.predictions, recorded.references, meteor=False)
    gaps = paired_test(scores, scores).values()
    assert {(gap.value, gap.interval, gap.p_value) for gap in gaps} == {(0, (0, 0), 1)}


def test_unpaired_systems_are_refused():
    with pytest.raises(VidtellError, match=r"same clips.*'005'"):
        paired_test(system([], 5), system([], 6))
    with pytest.raises(VidtellError, match="same references"):
        paired_test(system([], 5), system([], 5, word="other"))
    with pytest.raises(VidtellError, match="more than one clip"):
        paired_test(system([], 1), system([0], 1))


def test_worst_first():
    assert system([0, 2], 4).worst_first() == ["001", "003", "000", "002"]
