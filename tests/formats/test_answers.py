import openpyxl
import pytest

from crfrank import InputError, concordance


@pytest.fixture
def found(tmp_path):
    (tmp_path / "text.txt").write_text("Sie las, während er kochte. Während er schlief.", "utf-8")
    return concordance("während", tmp_path / "text.txt")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("answer", ["none", "Temporal?"])
def test_a_filled_in_concordance_is_not_replaced(found, tmp_path, encoding, answer):
    output = tmp_path / "uses.csv"
    found.write(output)
    found.write(output)
    filled = output.read_text("utf-8-sig").replace(",?,", f",{answer},", 1).encode(encoding)
    output.write_bytes(filled)
    with pytest.raises(InputError, match="remove it"):
        found.write(output)
    assert output.read_bytes() == filled


def test_nor_is_a_workbook(found, tmp_path):
    output = tmp_path / "uses.xlsx"
    found.write(output)
    found.write(output)
    book = openpyxl.load_workbook(output)
    book.active["E3"] = "Temporal"
    book.save(output)
    with pytest.raises(InputError, match="3: this table has been filled in"):
        found.write(output)
