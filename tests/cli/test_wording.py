import pytest

from crfrank.cli.wording import with_options


@pytest.mark.parametrize(
    ("keyword", "option"),
    [
        ("`labels=`", "--labels"),
        ("`keep_case=True`", "--keep-case"),
        ("`scale=False`", "--no-scale"),
        ('`decimal=","`', "--decimal ,"),
        ("`tag_separator=';'`", "--tag-separator ';'"),
        ('`tag_separator=""`', "--tag-separator none"),
        (r"`tag_separator='\\n'`", r"--tag-separator '\n'"),
        ("`lexicon=None`", "--lexicon none"),
        ("`noun_levels=0`", "--noun-levels 0"),
        ("`x=f(y)`", "`x=f(y)`"),
    ],
)
def test_keywords_become_options(keyword, option):
    assert with_options(f"give {keyword}, or stop") == f"give {option}, or stop"
