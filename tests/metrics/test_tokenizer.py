import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.metrics import tokenize
from vidtell.metrics.lexer import lex

# What pycocoevalcap 1.2 makes of each line.
RECORDED = [
    ("A Heron  waits.", "a heron waits"),
    ("It ends.Then it starts?again", "it ends.then it starts?again"),
    ("a 3.5-inch, U.S.-made e_reader", "a 3.5-inch u.s.-made e_reader"),
    ("pro- and anti- half- done", "pro- and anti- half done"),
    ("his/her a/b/c/d", "his/her a/b/c / d"),
    ("1,000 at 12:30, -5 or .5 on 1/2/2010", "1,000 at 12:30 -5 or .5 on 1/2/2010"),
    ("add 1 1/2 cups", "add 1\xa01/2 cups"),
    ("call (555) 123-4567", "call -lrb-555-rrb-\xa0123-4567"),
    ('<a href="x y"> <unk> [UNK] {x}', '<a\xa0href="x\xa0y"> <unk> -lsb- unk -rsb- -lcb- x -rcb-'),
    ("She can't, won't and CANNOT; they're gonna", "she ca n't wo n't and can not they 're gon na"),
    ("the dog’s bowl isn’t the cats' bowl", "the dog 's bowl is n't the cats bowl"),
    ("'Tis five o'clock, ma'am, y'all", "'t is five o'clock ma'am y' all"),
    ("rock 'n' roll in the '80s", "rock 'n' roll in the '80s"),
    ("a sign says 'Stop' and 'red'", "a sign says stop and red"),
    ("does'nt dont", "does nt dont"),
    ("“quoted” – and — so… on -- it ----- ends?!", "quoted and so on it ----- ends ?!"),
    ("Mr. Lee on Elm St. at 9 a.m. etc.", "mr. lee on elm st. at 9 a.m. etc."),
    ("Mass. mass. PTY. Pty.", "mass. mass pty pty."),
    ("see no. 5, or no. five", "see no. 5 or no five"),
    ("plan B. The end", "plan b the end"),
    ("plan B. the end", "plan b. the end"),
    ("a cat.,a dog", "a cat. a dog"),
    ("£5, €6, 7¢, ½ of 8% & 9°", "# 5 $ 6 7 cents 1/2 of 8 % & 9 °"),
    ("AT&T at&t R&amp;B &lt; &#39;", "at&t at & t r&b < &#39;"),
    ("c++ c# #tag @name me@example.com", "c++ c# #tag @name me@example.com"),
    ("http://example.com/a?b=1, www.example.org.", "http://example.com/a?b=1 www.example.org"),
    ("smile :) ^_^", "smile :-rrb- ^_^"),
    ("open 01.jpg now", "open 01.jpg now"),
    ("ca\xadfé\u200bau😀lait", "café au lait"),
    ("ΟΔΟΣ नमस्ते 你好。", "οδος नमस्ते 你好 。"),
    ("?! ...", "?!"),
    ("e\u0301-book é-book", "e\u0301 book é-book"),
]
PIECES = [*"aB1 .,'-/()<>:&’é", "  ", "no", "The", "etc", "555", "1/2", "n't", "gonna", "Mr"]
typed = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(("text", "tokens"), RECORDED)
def test_gives_the_coco_scorers_tokens(text, tokens):
    assert tokenize(text) == tokens


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\v", "\f", "\x85", "\u2028", "\u2029"])
def test_a_line_break_is_a_space(line_break):
    assert tokenize(f"plan B.{line_break}The end{line_break}") == "plan b the end"


def test_a_lone_surrogate_is_a_space():
    assert tokenize("a\udc80dog") == "a dog"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(typed)
def test_tokenizing_piece_by_piece_equals_lexing_the_whole_line(text):
    dropped = {"''", "'", "``", "`", ".", ",", ":", "-"}
    assert tokenize(text) == " ".join(t.lower() for t in lex(text) if t not in dropped)


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_text_gives_one_line_of_single_spaced_tokens(text):
    tokens = tokenize(text)
    assert len(tokens.splitlines()) <= 1
    assert not tokens or all(tokens.split(" "))


def test_real_captions(shared):
    lines = (shared / "metrics/golden/tokenizer.jsonl").read_text("utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line]
    assert len(rows) == 3000
    assert [tokenize(row["raw"]) for row in rows] == [row["tokens"] for row in rows]
