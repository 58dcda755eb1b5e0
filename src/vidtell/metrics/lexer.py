"""Penn Treebank tokens: at each position, the rule with the longest match wins."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from vidtell.metrics.characters import DIGIT, LETTER, MARK, SYMBOL, character_classes

_ABBREVIATIONS_THAT_MAY_END = """
    al ala apr ariz assn aug bancorp bhd bldg blvd bros calif co colo conn corp cos ct dak dec esq
    est etc ext feb fla fri ga inc ind intl jan jr jul jun kan kans ky ltd mar md mich minn mo mon
    mont neb nev nov oct okla penn plc ppty pptys pte pty ptys rd rt sep sept seq sq sr sys tel tenn
    thu thurs tue tues univ va vt wed wis wisc wyo"""
_ABBREVIATIONS_IN_SENTENCES = """
    adj adm adv alex assoc asst atty attys ave brig capt cf cie cmdr col comdr cpl dept det dr drs
    elec ens ft gen gov govs hon insp invt jos lieut lt maj messrs mfg mlle mme mr mrs ms msgr mt
    mtg natl pfc ph pres prof profs pvt rep reps rev sen sens sfc sgt spc st ste supt supts treas vs
    wm"""
_ABBREVIATIONS_WITH_A_CAPITAL = "Ark Az Del Ill La Mass Miss Ore Pa Tex Wash"
_ABBREVIATIONS_BEFORE_DIGITS = "art ca fig figs no nos op pp prop"
_FILE_EXTENSIONS = """
    bat bmp c cgi class cpp dll doc docx exe gif gz h htm html jar java jpeg jpg mov mp3 pdf php pl
    png ppt ps py sql tar txt wav x xml zip"""
_SENTENCE_OPENERS = """
    A About According Additionally After An As At But Earlier He Her Here However If In It Last Many
    More Mr. Ms. Now Once One Other Our She Since So Some Such That The Then There These They This
    We What When While Yet You"""

_BRACKETS = str.maketrans(
    {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}
)
_ONE_TOKEN = str.maketrans({"(": "-LRB-", ")": "-RRB-", " ": "\xa0"})
_QUOTES = str.maketrans(
    dict.fromkeys("’›\x92", "'")
    | dict.fromkeys("‘‛‹\x91", "`")
    | dict.fromkeys("“«\x93", "``")
    | dict.fromkeys('"”»\x94', "''")
)
_REPLACEMENTS = {
    "£": "#", "€": "$", "¤": "$", "₠": "$", "\x80": "$", "¢": "cents",
    "¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3",
    "&amp;": "&", "&lt;": "<", "&gt;": ">",
}  # fmt: skip

Normaliser = Callable[[str], str]


def _any_case(words: str) -> str:
    return f"(?i:{'|'.join(map(re.escape, words.split()))})"


def _capitalised(words: str) -> str:
    return f"(?:{'|'.join(f'{word[0]}(?i:{re.escape(word[1:])})' for word in words.split())})"


def _word(token: str) -> str:
    return token.replace("\xad", "") or "-"


def _quote(token: str) -> str:
    return token.replace("&apos;", "'").replace("&quot;", '"').translate(_QUOTES)


def _joined(token: str) -> str:
    return token.translate(_ONE_TOKEN)


def _drop(token: str) -> str:
    return ""


@cache
def _rules() -> list[tuple[re.Pattern[str], Normaliser]]:
    """Each rule's pattern, and the function that normalises its token. The earlier rule wins a tie.

    Where a pattern has a group, that is the token; the rest is context, which counts towards the
    length of the match but is read again afterwards.
    """
    digit = f"[0-9{DIGIT}]"
    letter = f"[A-Za-z{LETTER}]"
    alnum = f"[A-Za-z{LETTER}0-9{DIGIT}]"
    accented = "&[aeiouAEIOU](?i:acute|grave|uml);"
    any_letter = rf"(?:[A-Za-z{LETTER}{MARK}\xad]|{accented})"
    any_alnum = rf"(?:[A-Za-z{LETTER}{MARK}\xad0-9{DIGIT}]|{accented})"
    run = f"{any_letter}{any_alnum}*"
    word = f"{run}(?:[.!?]{run})*"
    space = r"[ \t\xa0\u2000]"
    apostrophe = r"(?:['’\x92]|&apos;)"
    mistyped = r"(?:['’\x92`‘‛\x91]|&apos;)"
    clitic = f"{apostrophe}(?i:[smd]|re|ve|ll)"
    negation = f"[nN]{mistyped}[tT]"
    part = f"(?:[dDoOlL]{mistyped}{alnum})?{alnum}+"
    compound = f"{part}(?:[-_‐‑֊]{part})*"
    acronym = r"[A-Za-z](?:\.[A-Za-z])+"
    dotted = rf"[A-Za-z0-9][A-Za-z0-9.,\xad]*(?:-(?:{acronym}\.|[A-Za-z0-9\xad]+))+"
    slashed = "[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"
    initials = "[A-Z]+(?:(?:(?i:&amp;)|[+&])[A-Z]+)+"
    name = r"[A-Za-z][\w:.-]*"
    attribute = f"""{name}(?: *= *(?:"[^"]*"|'[^']*'))?"""
    tag = f"<(?:[!?][A-Za-z-][^>]*|{name}(?: +{attribute})* */? *|/{name} *)>"
    address_end = r'[^ \t"<>|(){}.!?,-]'
    path = rf'[^ \t"<>|()]+{address_end}'
    mailbox = r'[^ \t\xa0"<>|(){}]'
    domain = r'[^ \t\xa0"<>|(){}.]+'
    eye = "[-^x=~<>']"
    # A few abbreviations count only with one of their letters in lower case.
    ending = f"(?![Pp]+[Tt][EY]){_any_case(_ABBREVIATIONS_THAT_MAY_END + ' ph.d ed.d')}"
    ending += f"|{_capitalised(_ABBREVIATIONS_WITH_A_CAPITAL)}"
    inner = f"(?![Mm][FT][Gg]){_any_case(_ABBREVIATIONS_IN_SENTENCES)}"
    opener = f"(?:{_capitalised(_SENTENCE_OPENERS)}|{tag})"
    rules: list[tuple[str, Normaliser]] = [
        (r"(?i:c\+\+|[cf]#)", str),
        ("(?i)(can(?=not)|(?:gon|wan)(?=na)|got(?=ta)|(?:lem|gim)(?=me))(?:not|..)", str),
        ("(?i)('t)(?:is|was)", str),
        (tag, _joined),
        (r"(?i:&(?:md|mdash|ndash);)|[–—―\x96\x97]", _drop),
        ("(?i:&(?:amp|lt|gt);)|[£€¤₠\x80¢¼½¾⅓⅔]", lambda token: _REPLACEMENTS[token.lower()]),
        ("(?i)&(?:#[0-9]+|ht|tl|ur|lr|q[clr]|[oc]dq);", str),
        (f"({word}){clitic}", _word),
        (rf"([A-Za-z\xad]*[A-MO-Za-mo-z]\xad*){negation}", _word),
        (word, _word),
        # Words that keep an apostrophe.
        (f"(?i){apostrophe}(?:n{apostrophe}?|em|till?|cause|[2-9]0s)", str),
        (f"(?i)(?:[dlj]|ol|somethin|dunkin){apostrophe}", str),
        (f"[A-HJ-XZn]{mistyped}{letter}{{2,}}", str),
        (f"{letter}+[aeiouyAEIOUY]{mistyped}[aeiouA-Z]{letter}*", str),
        (_any_case("c'mon s'mores li'l e'er ev'ry nat'l nor'easter cont'd."), str),
        (f"(?i)o{mistyped}o", str),
        (f"([yY]{apostrophe}){letter}", str),
        # Addresses.
        (rf'(?i:https?)://[^ \t"<>|(){{}}]+{address_end}', str),
        (rf'(?i:www)\.(?:[^ \t"<>|(){{}}.!?,]+\.)+[A-Za-z]{{2,4}}(?:/{path})?', str),
        (rf"""(?:[^ \t"`'|(){{}}!?$,-_]+\.)+(?i:com|net|org|edu)(?:/{path})?""", str),
        (rf"(?:<|&lt;)?[A-Za-z0-9]{mailbox}*@(?:{domain}\.)*{domain}>?", str),
        (rf"@[A-Za-z_]\w*|#{any_letter}+", str),
        (f"({clitic}|{negation})[^A-Za-z]", _quote),
        # Numbers.
        (f"{digit}{{1,2}}[-/]{digit}{{1,2}}[-/]{digit}{{2,4}}", str),
        (rf"[-+]?(?:{digit}*(?:[.:,\xad٫٬]{digit}+)+|{digit}+)", _word),
        ("[⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+)", str),
        (rf"(?:{digit}{{1,4}}[- \xa0])?{digit}{{1,4}}(?:\\?/|⁄){digit}{{1,4}}", _joined),
        (f"({apostrophe}[0-9][0-9]){space}", str),
        (r"(?i:-[lr][rsc]b-|pro-|anti-|s&p-500|s&ls|c\.d\.s)", str),
        (rf"{slashed}(?:\\?/{slashed}){{1,2}}", str),
        (r"[A-Z]*\$", str),
        # Full stops that stay.
        (rf"(?s)((?:{ending})\.)..", str),
        (rf"([A-Za-z])\.{space}+{opener}{space}", str),
        (rf"(?:{acronym}|{inner}|[A-Za-z])\.", str),
        (rf"(?i)(pt[ey]\.){space}(?:ltd|lim)", str),
        (rf"(?i)((?:canada|sino|korean|eu|japan|non)-u\.s|u\.s\.-u\.(?:k|s\.s\.r)){space}", str),
        (rf"({_any_case(_ABBREVIATIONS_BEFORE_DIGITS)}\.){space}?{digit}", str),
        *((rf"({kind}\.)[,;:、]", _word) for kind in (word, dotted, compound, initials)),
        (
            r"(?:\(\d{2,3}\)[ \xa0]?|\+{0,2}(?:\d{2,4}[- \xa0])?\d{2,4}[- \xa0])"
            r"\d{3,4}[- \xa0]?\d{3,5}",
            _joined,
        ),
        (r"\+{0,2}(?:\d{2,4}\.)?\d{2,4}\.\d{3,4}\.\d{3,5}", str),
        (rf"((?:{any_alnum}+\.)+{_any_case(_FILE_EXTENSIONS)})(?:{space}|[.?!,])", str),
        # Punctuation and faces.
        ('"|&quot;', _drop),
        (r"([<>]?[:;=][-o*']?[()\[\]{|\\@DdOPp])[^A-Za-z0-9]", _joined),
        (rf"{eye}_{eye}|\({eye}[_.]?{eye}\)|\([\^x=~<>']-[\^x=~<>'`]\)", _joined),
        (r"[()\[\]{}]", lambda token: token.translate(_BRACKETS)),
        ("-+", lambda token: token if len(token) > 4 else ""),
        (r"\.{3,5}|\.(?:[ \xa0]\.){2,4}|…", _drop),
        (r"[?!]+|\*+|(?:\\\*){1,3}|_+|#+|@+|<<|>>", str),
        (dotted, _word),
        (compound, str),
        (initials, lambda token: re.sub("(?i)&amp;", "&", token)),
        (r"''|[`‘’‚‛“”„‟‹›«»\x91-\x94]{1,2}|&apos;", _quote),
        (r"(')[A-Za-z][^ \t\xa0]", str),
        (f"{clitic}|{negation}", _quote),
        ("(?i)&nbsp;", _drop),
        (f"[!-~{SYMBOL}٫٬⁺⁻₊₋⁄、]", str),
    ]
    return [(re.compile(pattern, re.ASCII), normalise) for pattern, normalise in rules]


# Most tokens are plain words. Unless a rule names the word, there is no need to try the rules.
_PLAIN = re.compile(r"([A-Za-z]{2,}(?=\. [^.])|[A-Za-z]+(?=,? ))[.,]? | ")
_SPECIAL_WORDS = frozenset(
    f"""cannot gonna wanna gotta lemme gimme {_ABBREVIATIONS_THAT_MAY_END}
    {_ABBREVIATIONS_IN_SENTENCES} {_ABBREVIATIONS_WITH_A_CAPITAL}
    {_ABBREVIATIONS_BEFORE_DIGITS}""".lower().split()
)


def lex(text: str) -> Iterator[str]:
    """Split one line into tokens, in their own case and as if a lower-case word came next.

    Punctuation that the scorer would drop may be left out.
    """
    classes = character_classes(text) + " a"
    at = 0
    while at < len(text):
        plain = _PLAIN.match(classes, at)
        if plain and (plain[1] or "").lower() not in _SPECIAL_WORDS:
            yield from filter(None, plain.groups())
            at = plain.end()
            continue
        longest, end = at, at + 1
        normaliser: Normaliser = _drop
        for pattern, normalise in _rules():
            if (match := pattern.match(classes, at)) and match.end() > longest:
                longest, end, normaliser = match.end(), match.end(pattern.groups), normalise
        if token := normaliser(text[at:end]):
            yield token
        at = end
