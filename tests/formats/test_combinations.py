import pytest

from crfrank.errors import InputError
from crfrank.formats.combinations import read_combinations

CLASSES = {"Temporal", "Result", "C++", "Food, drink"}


@pytest.mark.parametrize(
    ("line", "combination"),
    [
        ("Temporal + Result", ["Temporal", "Result"]),
        ("temporal+RESULT", ["Temporal", "Result"]),
        ("Temporal Result", ["Temporal", "Result"]),
        ("Result,Result,,", ["Result", "Result"]),
        ('"Temporal";"Result"', ["Temporal", "Result"]),
        ("C++ + Food, drink", ["C++", "Food, drink"]),
        ("(none)", []),
    ],
)
def test_ways_to_write_a_combination(tmp_path, line, combination):
    path = tmp_path / "allowed.txt"
    path.write_text(f"# a comment\r\n\r\n{line}\r\n", "utf-8-sig")
    assert read_combinations(path, CLASSES) == [combination]


def test_an_unknown_class_is_named_with_its_line(tmp_path):
    path = tmp_path / "allowed.txt"
    path.write_text("Temporal\nTemporal + Result.cause\n")
    with pytest.raises(InputError, match=r"allowed.txt:2: 'Result.cause' is not a coarse class"):
        read_combinations(path, CLASSES)
