def test_weights_escapes_and_sequences(read):
    rows = read("t.txt", "A|B\tw=a\tn:2.5\tt\\:3\ts\\\\:2\tpos:NN\t\nB\tw=a\tw=a\n\nA\tn:-1\n")
    assert rows.features == [
        {"w=a": 1, "n": 2.5, "t:3": 1, "s\\": 2, "pos:NN": 1},
        {"w=a": 2},
        {"n": -1},
    ]
    assert (rows.labels, rows.groups) == ([("A", "B"), ("B",), ("A",)], ["1", "1", "2"])


def test_a_bad_line_is_named(refusal):
    assert refusal("t.crf", "a\tf\n\nb\tf:1e999\n") == "t.crf:3: a weight is infinite"
