"""The transcriber's remarks and pause marks within speech."""

import re

from cogledger.corpus.transcripts.chat_tiers import format_pause

SECONDS = r"s|secs?\.?|second[seoi]?s?|sek\.?|sekunden?|seg\.?|segundos?|сек\.?|секунд[аы]?|秒|초"
PAUSE_WORD = r"paus[ea]|silence|пауза"
# (2 seconds), [pause 2 s], and the conversation-analytic (2.5).
PAUSE = re.compile(
    rf"(?:[(（]|\[(?=[^\]]{{0,12}}[^\W\d]))(?:(?:{PAUSE_WORD}):? )?(\d{{1,4}}(?:[.,]\d{{1,3}})?)"
    rf"(?: ?(?:{SECONDS}))?(?: (?:of )?(?:{PAUSE_WORD}))?[)）\]]",
    re.I,
)
PAUSE_MARK = re.compile(r"\(\.{1,3}\)")
# Single parentheses also hold uncertain and repeated words, so their content decides.
EVENT_WORD = (
    r"laugh(?:s|ing|ter)?|chuckl(?:es?|ing)|giggl(?:es?|ing)|cough(?:s|ing)?|sigh(?:s|ing)?"
    r"|inaudible|unintelligible|indistinct|unclear|crosstalk|overlapping|noise|music|applause"
    r"|paus(?:es?|a)|silence|clears throat|sniff(?:s|les)?|sneezes?|cries|crying|breath(?:es|ing)"
    r"|whisper(?:s|ing)|mumbl(?:es|ing)|phone rings|lach(?:t|en)|hust(?:et|en)|seufzt|räuspert"
    r"|unv|unverständlich|ris(?:os?|as?|adas?)|tosse?|suspir[oa]|inaudível|in[ie]nteligí?vel"
    r"|ininteligible|incompreensível|rires?|rit|tousse|soupire?|ride|risat[ae]|incomprensibile"
    r"|onverstaanbaar|смех|сме[её]тся|кашель|неразборчиво|пауза|笑い?|笑声|咳|咳嗽|沈黙|不明|웃음|기침"
    r"|間|ため息|聞き取り不能|停顿|叹气|听不清|침묵|한숨|śmiech|kaszel|westchnienie|pauza|cisza"
    r"|niezrozumiałe|smích|kašel|skratt(?:ar)?|naurua?|nevet(?:és)?|gülüyor|γέλι[οα]|вздох|сміх"
)
EVENT = rf"(?:\w{{1,15}} ){{0,2}}(?:{EVENT_WORD})(?!\w)[^()（）*]{{0,30}}"
REMARK = re.compile(
    r"\[[^\[\]]*\]|［[^［］]*］|【[^【】]*】|〔[^〔〕]*〕|\{[^{}]*\}|\(\([^()]*\)\)|♪[^♪]{0,200}♪"
    rf"|[(（]{EVENT}[)）]|\*{EVENT}\*|<{EVENT}>"
    r"|</?[^\W\d]{1,20}>(?! ?\[/)",  # <unk>, but not the retraced word in <the> [/] the
    re.I,
)
OPENING_CHARACTER = re.compile(r"[\[［【〔{(（*<♪]")
MAX_NESTING_DEPTH = 3


def remove_remarks(text: str) -> str:
    """Return `text` without remarks, and with each timed pause as a CHAT pause mark."""
    if not OPENING_CHARACTER.search(text):
        return text
    text = PAUSE.sub(lambda pause: f" {format_pause(float(pause[1].replace(',', '.')))} ", text)
    for _ in range(MAX_NESTING_DEPTH):
        text = REMARK.sub("\0", text)
    # "gate [laughs]." has no space before its terminator.
    return re.sub(r" ?\0(?=[.,?!])", "", text).replace("\0", " ")


def has_words(text: str) -> bool:
    """Return whether `text` has a letter or digit outside remarks and pauses."""
    return any(map(str.isalnum, remove_remarks(text)))
