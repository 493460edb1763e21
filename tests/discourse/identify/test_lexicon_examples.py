from crfrank.discourse.identify.lexicon_examples import examples_document


def entry(form, *examples):
    listed = "".join(f"<example>{text}</example>" for text in examples)
    return (
        f'<entry><orths><orth type="cont"><part>{form}</part></orth></orths>'
        f"<non_conn_reading><example>{form} non</example></non_conn_reading>"
        f"<syn><sem>{listed}</sem></syn></entry>"
    )


def test_each_longer_form_gets_its_first_clear_example(tmp_path):
    entries = [
        entry("et", "Il rit et il part."),
        entry(
            "bien que", "Bien que oui, bien que non.", "Il rit et\n\n part, <b>bien que</b> las."
        ),
        entry("dès que"),
        entry("parce qu'", "Il pleut.", "Parce qu’il pleut"),
    ]
    (file := tmp_path / "a.xml").write_text(f"<dimlex>{''.join(entries)}</dimlex>", "utf-8")
    document = examples_document(file, "fr")
    assert [document.quote(r.connective) for r in document.relations] == ["bien que", "Parce qu’"]
    assert " ".join(map(document.quote, document.rejected)) == "Il rit part , las . il pleut"
    assert not document.exhaustive
