from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.raw_text import from_raw_text
from crfrank.discourse.text.document import Document, Relation


def test_the_annotation_moves_to_the_new_tokens():
    text = "I can't, so we left as-is then"
    words = ["I", "ca", "n't", ",", "so", "we", "left", "as", "-", "is", "then"]
    spans, end = [], 0
    for word in words:
        start = text.index(word, end)
        spans.append((start, end := start + len(word)))
    relations = [Relation((4,), ("Result",), (0, 1, 2), (5, 6)), Relation((7,), ("Manner",))]
    annotated = Document(
        "d", text, words, spans, [0], relations=relations, rejected=[(10,)], exhaustive=False
    )
    [document] = from_raw_text([annotated], CorpusOptions(parser="none"))
    assert document.relations == [Relation((3,), ("Result",), (0, 1), (4, 5))]
    assert [(missed.text, missed.senses) for missed in document.unaligned] == [("as", ("Manner",))]
    assert (document.rejected, document.exhaustive) == ([(7,)], False)
