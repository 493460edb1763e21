from hypothesis import strategies as st

from crfrank.discourse.text.document import Document, join_words


@st.composite
def connectives_in_random_trees(draw):
    size = draw(st.integers(1, 12))

    def column(choices):
        return draw(st.lists(st.sampled_from(choices.split()), min_size=size, max_size=size))

    order = draw(st.permutations(range(size)))
    heads = [-1] * size
    for place, token in enumerate(order):
        heads[token] = draw(st.sampled_from([-1, *order[:place]]))
    second = draw(st.integers(0, size - 1))  # where another sentence starts
    heads = [h if (h < second) == (t < second) else -1 for t, h in enumerate(heads)]
    words = column("er hat nicht und , : ( ) weil je statt")
    text, spans = join_words(words)
    document = Document(
        *("random", text, words, spans, sorted({0, second})),
        upos=column("VERB AUX CCONJ SCONJ ADP NOUN PUNCT"),
        heads=heads,
        deprels=column("mark cp conj cj cd case aux oc mo sb svp pd"),
        language="de",
    )
    connective = tuple(sorted(draw(st.sets(st.sampled_from(order), min_size=1, max_size=3))))
    return document, connective
