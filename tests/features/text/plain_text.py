"""The terms of a text in plain Python, which the kernels must match, and texts to try them on."""

import re
import sys
import unicodedata
from itertools import pairwise

from hypothesis import strategies as st

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u200c\u200d" + "".join(
    c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c).startswith("M")
)
LETTERS = rf"[^\W{IDEOGRAPHS}]"
TOKEN = re.compile(rf"{LETTERS}+(?:['{MARKS}]{LETTERS}+|[{MARKS}])*|\S")


def plain_tokens(text):
    pieces = (unicodedata.normalize("NFC", piece).lower() for piece in text.split())
    return [token for piece in pieces for token in TOKEN.findall(piece.replace("’", "'"))]


def plain_ngrams(word):
    padded = f" {word[:200]} "
    if 2 * len(re.findall("[0-9]", padded)) >= len(word[:200]):
        return []
    return [
        padded[at : at + n] for n in (3, 4) if n < len(padded) for at in range(len(padded) - n + 1)
    ]


def plain_bigrams(text):
    return list(map(" ".join, pairwise(["<>", *plain_tokens(text), "<>"])))


PROSE = [
    "Während die Straße gesperrt war, ging’s zu Fuß: GROẞE Umwege, 3,5\u00a0km!",
    "Wa\u0308hrend des Cafe\u0301-Besuchs a\u0323\u0307 a\u0307\u0323 \u212bngström",
    "Löytyykö kirjastosta äänikirjoja? Hyvää yötä, vaa'an alla.",
    "Ο ΟΔΥΣΣΕΑΣ ΚΑΙ Ο ΣΟΦΟΣ. Σ ΑΣ' ΑΣ.Α ο δρόμος προς τη θάλασσα\u037e",
    "İSTANBUL'da ILIK bir gün; İzmir’in ışıkları",
    "हिन्दी भारत की एक भाषा है। ज़्यादा \u095bरा বাংলা ক\u09c7\u09be",
    "اللُّغَةُ العَرَبِيَّةُ جميلة، أليس كذلك؟ ١٢٣",
    "我们在图书馆看书。猫が好きです abc漢字def か\u3099 \uf900",
    "한국어 \u1112\u1161\u11ab\u1100\u1173\u11af 하\u11ab",
    "ok😀 👩\u200d👩\u200d👧 ❤\ufe0f 🇫🇮 𐐀𐐁𐐂𐐃𐐄",
    "half \ud83d of \ude00\ud83d a pair \ud83d\ude00",
    "rock'n'roll 'tis a''b it' <> * abcd* snake_case \0 nul\0",
    "ฉันต้องการเงินคืน שָׁלוֹם می\u200cخواهم",
    "Order 48213 of 2024, e11 ps5 10mg b2b 4k",
    "",
    " \t\r\n\x1c\x85\u2000\u3000",
]
any_text = st.text(
    st.characters(exclude_categories=()) | st.sampled_from(sorted(set("".join(PROSE))))
) | st.text("aΣ'’ .\u0301\u0915\u093e猫İ")
