import pytest

from crfrank.runtime.xml import parse_xml, stream_elements


@pytest.mark.parametrize("dtd", ["http://example.invalid/WN-LMF-1.0.dtd", "{folder}/broken.dtd"])
def test_the_dtd_is_not_loaded(dtd, tmp_path):
    (tmp_path / "broken.dtd").write_text("<!not a DTD")
    file = tmp_path / "file.xml"
    file.write_text(f'<!DOCTYPE a SYSTEM "{dtd.format(folder=tmp_path)}"><a><b>word</b></a>')
    assert [element.text for element in stream_elements(file, "b")] == ["word"]
    assert parse_xml(file).findtext("b") == "word"
