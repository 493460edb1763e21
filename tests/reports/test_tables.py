from crfrank.reports.tables import Table

TABLE = Table("Scores", ["label", "F1", "n"], [["时间", 0.5, 1200], ["a", None, 3]], "A note.")


def test_text_aligns_by_display_width():
    assert TABLE.render().splitlines() == [
        "Scores",
        "label     F1      n",
        "─────  ─────  ─────",
        "时间   0.500  1,200",
        "a                 3",
        "A note.",
    ]


def test_markdown_and_latex_align_numbers_right():
    assert "| --- | ---: | ---: |\n| 时间 | 0.500 | 1,200 |" in TABLE.render("markdown")
    assert "{tabular}{lrr}" in TABLE.render("latex")


def test_text_is_never_markup():
    table = Table("", ["label"], [["[b]<i>|$x_1$\\end\x1b[2J\nz"]])
    assert table.render().endswith(r"[b]<i>|$x_1$\end\x1b[2J z")
    assert table.render("markdown").endswith(r"| \[b\]\<i\>\|\$x\_1\$\\end\\x1b\[2J z |")
    assert r"{[}b{]}\textless{}i\textgreater{}\textbar{}\$x\_1\$\textbackslash{}end" in (
        table.render("latex")
    )
