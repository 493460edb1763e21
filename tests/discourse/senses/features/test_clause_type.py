from crfrank.discourse.senses.features import clause_type


def test_clause_order(coach, occurrence):
    assert list(clause_type.clause_order(coach)) == ["fronted"]
    assert list(clause_type.clause_order(occurrence("fruit", "während"))) == ["postposed"]
    assert list(clause_type.clause_order(occurrence("adverb", "trotzdem"))) == ["next-sentence"]


def test_tense_and_passive(coach):
    assert list(clause_type.tense(coach)) == ["arg1=present", "arg2=past", "arg2=passive"]


def test_modal_and_perfect(occurrence):
    assert list(clause_type.tense(occurrence("fruit", "während"))) == [
        *("arg1=present", "arg1=modal", "arg1=modal-können"),
        *("arg2=present", "arg2=perfect"),
    ]
    assert "arg1=perfect" in clause_type.tense(occurrence("copula", "since"))


def test_negation(coach, occurrence):
    assert list(clause_type.negation(coach)) == ["arg1=yes", "arg2=no"]
    assert list(clause_type.negation(occurrence("fruit", "während"))) == ["arg1=no", "arg2=yes"]


def test_negation_in_an_embedded_clause_does_not_count(occurrence):
    assert list(clause_type.negation(occurrence("copula", "since"))) == ["arg1=no", "arg2=no"]


def test_punctuation(coach, occurrence):
    assert list(clause_type.punctuation(coach)) == ["?"]
    assert list(clause_type.punctuation(occurrence("pair"))) == ["none"]


def test_adverbials_leave_out_the_connectives_own_clause(coach, occurrence):
    assert list(clause_type.modifying_adverbials(coach)) == ["arg1=comment", "arg2=temporal"]
    assert list(clause_type.modifying_adverbials(occurrence("fruit", "während"))) == ["arg1=focus"]


def test_compatible_subject(coach, occurrence):
    assert list(clause_type.compatible_subject(coach)) == ["compatible", "arg1=compatible"]
    assert not list(clause_type.compatible_subject(occurrence("fruit", "während")))
    assert not list(clause_type.compatible_subject(occurrence("conjuncts", "and")))
