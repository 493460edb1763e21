def test_labels_stand_anywhere(read):
    rows = read(
        "t.txt", "__label__a some words __label__b\n\nno label, x__label__y\n", blank="empty"
    )
    assert (rows.labels, rows.texts) == ([("a", "b"), ()], ["some words", "no label, x__label__y"])


def test_a_file_without_labels_is_refused(refusal):
    assert refusal("t.fasttext", "only words\n").startswith("t.fasttext: no row has a label")
