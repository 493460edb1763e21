from dataclasses import replace

import pytest

from crfrank.discourse.arguments.fronted import with_fronted_clauses
from crfrank.discourse.text.document import Relation
from tests.discourse.samples import CONDITION, CONJUNCTION, plain


@pytest.mark.parametrize(
    ("text", "connective", "sense", "arguments"),
    [
        ("Oui . « Si tu viens , je pars .", (3,), CONDITION, ["je pars", "tu viens"]),
        ("Если дождь , то мы дома .", (0, 3), CONDITION, ["мы дома", "дождь"]),
        ("Je pars si tu viens , Paul .", (2,), CONDITION, ["", ""]),
        ("Et tu viens , je pense .", (0,), CONJUNCTION, ["", ""]),
        ("Alors , je pars , Paul .", (0,), "Temporal.Synchronous", ["", ""]),
        ("Tu viens , je pars .", (), CONDITION, ["", ""]),
        ("Si tu viens .", (0,), CONDITION, ["", ""]),
    ],
)
def test_only_a_subordinate_clause_that_opens_its_sentence_is_turned_round(
    text, connective, sense, arguments
):
    document = replace(plain(text), relations=[Relation(connective, (sense,))])
    [relation] = with_fronted_clauses(document).relations
    assert [document.quote(relation.arg1), document.quote(relation.arg2)] == arguments
