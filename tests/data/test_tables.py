"""Delimited text, as spreadsheets and editors save it."""

import csv
import io
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from vidtell.data import read_captions, text
from vidtell.errors import VidtellError

CLEAN = 'video,caption\n-a1,"A man, tall, walks"\n-a1,A café opens\nb2,一个人在跑步\n'
EXPECTED = {"-a1": ("A man, tall, walks", "A café opens"), "b2": ("一个人在跑步",)}
TABBED = "-a1\tA man, tall, walks\n-a1\tA café opens\nb2\t一个人在跑步\n"
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": "video;caption\n" + TABBED.replace("\t", ";"),
    "tabs": "video\tcaption\n" + TABBED,
    "separator hint": "sep=;\nvideo;caption\n" + TABBED.replace("\t", ";"),
    "upper-case header": CLEAN.replace("video,caption", "VIDEO, Caption "),
    "other names": CLEAN.replace("video,caption", "File Name,Description"),
    "empty rows": "\n,\n" + CLEAN.replace("\nb2", "\n\n,\n  \n , \nb2") + ",,,\n\n",
    "title": "Our video captions,\nExported,today\n\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("\nb2", "\n\ufeffvideo,caption\nb2"),
    "spaces round cells": CLEAN.replace("-a1,", " -a1 , "),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "extensions": CLEAN.replace("-a1", "-a1.MP4", 1).replace("b2", "./b2.avi"),
    "formula guards": CLEAN.replace("-a1", "'-a1"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "index and row number": ",id,caption,video\n"
    '0,1,"A man, tall, walks",-a1\n1,2,A café opens,-a1\n2,3,一个人在跑步,b2\n',
    "several caption columns": "video,caption 1,caption 2\n"
    '-a1,"A man, tall, walks",A café opens\nb2,一个人在跑步\n',
    "lists in cells": "video,captions\n"
    "-a1,\"['A man, tall, walks', 'A café opens']\"\nb2,['一个人在跑步']\n",
}
AMBIGUOUS = {
    "unquoted comma": ("video,caption\na,fine\nb,one, two\n", "line 3", "double quotes"),
    "comma into a spare column": ("video,caption,\na,fine,\nb,one, two\n", "line 3", "found 3"),
    "comma into an empty cell": ("video,caption,note\na,x,\nb,one, two,\n", "line 3", "quotes"),
    "unquoted line break": ("video,caption\na,one\ntwo\n", "line 3", "line break"),
    "quote never closed": ('video,caption\na,"one\nb,two\nc,three\n', "line 2", "double quote"),
    "quotes swallow rows": ('video,caption\na,"one\nb,two\nc,three"\n', "line 2", "double quote"),
    "quotes swallow a row": ('video,caption\nmy a,"one\nmy b,two"\n', "line 2", "double quote"),
    "text after a quote": ('video,caption\na,x\nb,"Hi" she says\n', "line 3", "double quote"),
    "line after a long cell": ('video,caption\na,"x\ny"\nb,one, two\n', "line 4", "found 3"),
    "merged id cells": ("video,caption\na,one\n,\n,two\n", "line 4", "id is empty"),
    "formula error": ("video,caption\n#NAME?,one\n", "line 2", "spreadsheet"),
    "rounded id": ("video,caption\n1.23E+15,one\n", "line 2", "rounded"),
    "one name, two videos": ("video,caption\na.mp4,x\na.avi,y\n", "line 3", "'a.mp4', 'a.avi'"),
    "header sorted down": ("beach,a man walks\nvideo,caption\nzoo,x\n", "line 1", "above"),
    "no header": ("a,one two\nb,three\n", "no header", "video,caption"),
    "two kinds of text": ("video,text,description\na,x,y\n", "'text', 'description'"),
    "ids that disagree": ("clip,video,caption\n1,a,x\n1,b,y\n", "line 3", "more than one video"),
    "start alone": ("video,start,caption\na,1,x\n", "'start'", "'end'"),
    "half a span": ("video,start,end,caption\na,1,,x\n", "line 2", "not a time"),
    "comma in a time": ("video;start;end;caption\na;0;1,250;x\n", "line 2", "thousands"),
    "header alone": ("video,caption", "no captions"),
    "nothing": (" \n", "empty"),
    "Windows-1252": (CLEAN.encode("cp1252", "replace"), "line 3", "CSV UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16"), "CSV UTF-8"),
    "UTF-16 with no mark": ("video,caption\na,b\n".encode("utf-16-le"), "CSV UTF-8"),
}
properties = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@pytest.mark.parametrize("kind", SAVED)
def test_saved_file_gives_the_clean_result(write, kind):
    captions = read_captions([write("c.csv", SAVED[kind])])
    assert captions.references() == EXPECTED
    assert captions.notes == ()


@pytest.mark.parametrize("kind", AMBIGUOUS)
def test_ambiguous_file_is_refused_with_its_cause(write, refusal, kind):
    content, *words = AMBIGUOUS[kind]
    message = refusal(read_captions, [write("c.csv", content)])
    assert [word for word in ("c.csv", *words) if word not in message] == []


@pytest.mark.parametrize("mark", ["\n", "\r", "\r\n", "\r\n\r\n", "\u2028", "\x85", "\f"])
def test_line_break_in_a_caption_is_a_space(write, mark):
    expected = {"a": ("one yes, two",), "b": ("three",)}
    table = write("c.csv", f'video,caption\na,"one{mark}yes, two{mark}"\nb,three\n')
    keyed = write("c.json", {"a": f"one{mark}yes, two", "b": "three"})
    assert read_captions([table]).references() == expected
    assert read_captions([keyed]).references() == expected


@pytest.mark.parametrize("content", ["video,caption\na,one\rtwo\nb,x\n", "a one\rtwo\nb x\n"])
def test_unquoted_carriage_return_is_a_space(write, content):
    assert read_captions([write("c.txt", content)]).references() == {"a": ("one two",), "b": ("x",)}


@pytest.mark.parametrize("separator", ["\t", " "])
def test_description_text(write, separator):
    path = write("c.txt", "# made today\n" + TABBED.replace("\t", separator))
    assert read_captions([path]).references() == EXPECTED


@pytest.mark.parametrize("content", ["a\nb\n", "a,one two\nb,x\n", "one two\ta\nthree four\tb\n"])
def test_other_text_is_not_taken_for_descriptions(write, refusal, content):
    assert "no header" in refusal(read_captions, [write("c.txt", content)])


def test_quotes_in_unquoted_tab_separated_text_are_characters(write):
    path = write("c.tsv", 'video\tcaption\na\t"Hi\nb\tbye"\n')
    assert read_captions([path]).references() == {"a": ('"Hi',), "b": ('bye"',)}


def test_column_that_is_passed_over_is_named(write):
    captions = read_captions([write("c.csv", "video,caption,caption_b,caption_id\na,x,y,1\n")])
    assert captions.references() == {"a": ("x",)}
    assert captions.notes[0].endswith("did not read 'caption_b'")


def test_missing_and_oversized_files(write, refusal, tmp_path, monkeypatch):
    assert "none.csv: cannot be read" in refusal(read_captions, [tmp_path / "none.csv"])
    monkeypatch.setattr(text, "MAX_BYTES", len(CLEAN.encode()) - 1)
    assert "over the limit" in refusal(read_captions, [write("c.csv", CLEAN)])


@properties
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["-a_1_2", "b c", "é/7", "8"]),
            st.text('ab é中,;|"', min_size=1).filter(str.strip),
        ),
        min_size=1,
    ),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_writes_is_read_back(write, rows, delimiter, ending, quoting):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator=ending, quoting=quoting)
    writer.writerows([("video", "caption"), *rows])
    expected = {name: tuple(c.strip() for n, c in rows if n == name) for name, _ in rows}
    references = read_captions([write("c.csv", buffer.getvalue())]).references()
    assert list(references.items()) == list(expected.items())


@settings(properties, max_examples=150)
@given(
    pieces=st.lists(st.sampled_from(["video,caption\n", "id", "start,end,", *'a1 ,;"\t\r\n#{['])),
    name=st.sampled_from(["c.csv", "c.txt"]),
)
def test_any_text_gives_clean_captions_or_a_one_line_message(write, pieces, name):
    try:
        clips = read_captions([write(name, "".join(pieces))]).clips
    except VidtellError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(c and c.isprintable() for clip in clips.values() for c in clip.captions)
