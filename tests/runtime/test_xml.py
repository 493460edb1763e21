import os
from threading import Event, Thread

import pytest

from crfrank.runtime.xml import parse_xml, stream_elements


@pytest.mark.parametrize("dtd", ["http://example.invalid/WN-LMF-1.0.dtd", "{folder}/broken.dtd"])
def test_the_dtd_is_not_loaded(dtd, tmp_path):
    (tmp_path / "broken.dtd").write_text("<!not a DTD")
    file = tmp_path / "file.xml"
    file.write_text(f'<!DOCTYPE a SYSTEM "{dtd.format(folder=tmp_path)}"><a><b>word</b></a>')
    assert [element.text for element in stream_elements(file, "b")] == ["word"]
    assert parse_xml(file).findtext("b") == "word"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    "doctype", ['SYSTEM "{}"', 'PUBLIC "-//A//EN" "file://{}"', '[<!ENTITY % p SYSTEM "{}"> %p;]']
)
def test_a_dtd_that_exists_is_not_even_opened(doctype, tmp_path):
    """Opening a pipe for writing returns only once somebody has opened it for reading."""
    dtd, file, opened = tmp_path / "real.dtd", tmp_path / "file.xml", Event()
    os.mkfifo(dtd)
    file.write_text(f"<!DOCTYPE a {doctype.format(dtd)}><a><b>word</b></a>")

    def serve():
        with dtd.open("w"):
            opened.set()

    (server := Thread(target=serve, daemon=True)).start()
    assert [element.text for element in stream_elements(file, "b")] == ["word"]
    assert parse_xml(file).findtext("b") == "word"
    assert not opened.is_set()
    dtd.read_bytes()
    server.join()
    assert opened.is_set()
