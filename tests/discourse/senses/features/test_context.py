from crfrank.discourse.senses.features import context


def test_connective(occurrence):
    assert list(context.connective(occurrence("pair", "If", "then"))) == ["if … then"]


def test_lexicon_senses_bring_their_ancestors(occurrence):
    found = context.lexicon_senses(occurrence("tiger"), {"nachdem": ["Time.After"]})
    assert list(found) == ["Time", "Time.After", "only=Time.After"]


def test_attachment(occurrence):
    assert list(context.attachment(occurrence("english"))) == [
        *("link=subordinate", "tag=SCONJ", "role=mark", "head-tag=VERB", "head-role=advcl")
    ]


def test_neighbours(occurrence):
    assert list(context.neighbours(occurrence("ud"))) == ["initial", "after=der", "after-tag=DET"]
    assert "before=ging" in context.neighbours(occurrence("adverb", "trotzdem"))


def test_words(occurrence):
    found = context.words(occurrence("conjuncts", "and"))
    assert list(found) == ["arg1=he", "arg1=call", "arg2=she", "arg2=leave"]


def test_parallelism(coach):
    assert list(context.parallelism(coach)) == [
        *("tenses=present+past", "negated=1+0", "other-subject", "shared-words=0")
    ]


def test_shape(occurrence):
    found = set(context.shape(occurrence("copula", "since")))
    assert {"predicates=ADJ+VERB", "subjects=she+we", "arg1-start=she has"} <= found
    assert {"arg2-length>3", "length-ratio>0.5", "followed-by=."} <= found
    assert not {"arg2-length>6", "length-ratio>1"} & found


def test_the_words_of_a_connective(occurrence):
    assert list(context.connective_words(occurrence("pair", "If", "then"))) == ["if", "then"]


def test_companions(occurrence):
    assert list(context.companions(occurrence("tiger"))) == [
        *("arg1=wohl", "arg1=nicht", "arg2=gestern")
    ]


def test_tags(occurrence):
    found = context.tags(occurrence("conjuncts", "and"))
    assert list(found) == ["arg1=PRON", "arg1=VERB", "arg2=PRON", "arg2=VERB"]
