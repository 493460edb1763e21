from crfrank.web.digits import with_digits_for

SETS = [(name,) for name in "abcdefghijkl"]
NINE = dict(enumerate(SETS[:9], 1))


def test_a_set_in_use_keeps_its_digit_while_nine_suffice():
    assert with_digits_for(SETS[9:], NINE, dict.fromkeys(SETS[:8], 1)) == NINE | {9: SETS[9]}


def test_beyond_nine_the_least_used_of_the_unlisted_gives_way():
    uses = dict.fromkeys(SETS, 5) | {SETS[2]: 1, SETS[6]: 2}
    assert with_digits_for([SETS[10], SETS[2]], NINE, uses) == NINE | {7: SETS[10]}
