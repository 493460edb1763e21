"""Three tagged texts as annotation tools and libraries export them."""

import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from crfrank import read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

TEXTS = ["please refund my order", "locked out and charged twice", "I cannot log in"]
SETS = [["billing"], ["billing", "login"], ["login"]]
NAMES = ["billing", "login"]
ROWS = list(zip([11, 12, 13], TEXTS, SETS, strict=True))
SKIPPED = "not looked at so far"


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(records):
    return pd.DataFrame(records).to_csv(index=False)


def packed(records, features=None):
    stream, columns = io.BytesIO(), pa.Table.from_pylist(records)
    metadata = {"huggingface": json.dumps({"info": {"features": features or {}}})}
    parquet.write_table(columns.replace_schema_metadata(metadata), stream)
    return stream.getvalue()


def studio_task(number, text, *answers, cancelled=False):
    results = [[{"from_name": "q", "type": "choices", "value": {"choices": a}}] for a in answers]
    annotations = [{"result": result, "was_cancelled": cancelled} for result in results]
    guess = [{"result": [{"value": {"choices": ["other"]}}]}]
    return {"id": number, "data": {"text": text}, "annotations": annotations, "predictions": guess}


def studio_rows(spell):
    notes = {"annotator": 1, "created_at": "2024-03-01T10:00:00Z", "updated_at": "2024-03-01"}
    return [
        {"text": text, "id": n, "issue": spell({"choices": tags}) if tags[1:] else tags[0]}
        | notes
        | {"annotation_id": n + 7, "lead_time": n / 3}
        for n, text, tags in ROWS
    ]


def argilla_record(number, text, *answers):
    responses = {"issue": [{"value": tags, "user_id": "u"} for tags in answers]} if answers else {}
    suggestions = {"issue": {"value": ["other"], "score": None, "agent": None}}
    notes = {"metadata": {}, "vectors": {}, "status": "completed", "_server_id": f"s{number}"}
    record = {"id": str(number), "fields": {"text": text}, "responses": responses}
    return record | notes | {"suggestions": suggestions}


ARGILLA_FLAT = [
    {"id": n, "status": "completed", "_server_id": f"s{n}", "text": text}
    | {"issue.responses": [tags, ["other"]], "issue.responses.users": ["u", "v"]}
    | {"issue.responses.status": ["submitted", "discarded"], "issue.suggestion": tags}
    for n, text, tags in ROWS
]
NUMBERED = [{"text": text, "labels": list(map(NAMES.index, tags))} for _, text, tags in ROWS]
CLASSES = {"names": NAMES, "_type": "ClassLabel"}
EXPORTS = {
    "doccano.jsonl": lines(
        {"id": n, "text": text, "label": tags, "Comments": ["check"]} for n, text, tags in ROWS
    ),
    "doccano.csv": table(
        {"id": n, "text": text, "label": "#".join(tags), "Comments": ""} for n, text, tags in ROWS
    ),
    "label-studio.json": json.dumps(
        [studio_task(n, text, tags, tags, ["other"]) for n, text, tags in ROWS]
        + [studio_task(14, SKIPPED), studio_task(15, SKIPPED, [], cancelled=True)]
    ),
    "label-studio-min.json": json.dumps(studio_rows(dict)),
    "label-studio.csv": table(studio_rows(json.dumps)),
    "prodigy-choice.jsonl": lines(
        {"text": text, "options": [{"id": "billing", "text": "Bills"}], "accept": tags}
        | {"_input_hash": n, "_task_hash": -n, "_timestamp": 1709280000 + n * n, "answer": answer}
        for n, text, tags, answer in [*((*r, "accept") for r in ROWS), (9, SKIPPED, [], "ignore")]
    ),
    "prodigy-binary.jsonl": lines(
        {"text": text, "label": name, "_input_hash": n, "meta": {"score": 0.5}}
        | {"answer": "ignore" if tags is None else "accept" if name in tags else "reject"}
        for name in NAMES
        for n, text, tags in [*ROWS, (9, SKIPPED, None)]
    ),
    "argilla.json": json.dumps([*(argilla_record(*r) for r in ROWS), argilla_record(9, SKIPPED)]),
    "argilla-flat.jsonl": lines(ARGILLA_FLAT),
    "argilla.parquet": packed(ARGILLA_FLAT),
    "spacy.jsonl": lines(
        {"text": text, "cats": {name: float(name in tags) for name in NAMES}}
        | {"tokens": [{"id": 0, "start": 0, "end": 1}]}
        for _, text, tags in ROWS
    ),
    "annif.tsv": "".join(
        f"{text}\t{' '.join(f'<http://x.org/{tag}>' for tag in tags)}\n" for _, text, tags in ROWS
    ),
    "libmultilabel.txt": "".join(f"{n}\t{' '.join(tags)}\t{text}\n" for n, text, tags in ROWS),
    "libmultilabel-no-ids.txt": "".join(f"{' '.join(tags)}\t{text}\n" for _, text, tags in ROWS),
    "hugging-face.parquet": packed(NUMBERED, {"labels": {"feature": CLASSES, "_type": "List"}}),
    "hugging-face-list.parquet": packed(NUMBERED, {"labels": [CLASSES]}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_texts_and_labels_and_no_bookkeeping(read, name):
    rows = read(name, EXPORTS[name])
    assert [[label.split("/")[-1] for label in labels] for labels in rows.labels] == SETS
    assert (rows.texts, rows.features) == (TEXTS, [{}] * 3)


# For each task, what three annotators answer to two questions. Nobody has reached the last one.
VOTES = {
    11: [{"food": ["good"], "service": ["bad"]}] * 2 + [{"food": ["bad"], "service": ["bad"]}],
    12: [{"food": ["bad", "cold"], "service": ["good"]}] * 2 + [{"food": ["good"]}],
    13: [],
}
TEXT_OF = dict(zip(VOTES, TEXTS, strict=True))


def studio_votes(spell):
    return [
        {"text": TEXT_OF[n], "id": n}
        | {q: spell({"choices": a}) if a[1:] else a[0] for q, a in (given or {}).items()}
        | dict.fromkeys(["annotator", "annotation_id", "lead_time"], given and n + user)
        | dict.fromkeys(["created_at", "updated_at"], given and "2024-03-01")
        for n, votes in VOTES.items()
        for user, given in enumerate(votes or [None])
    ]


def studio_result(given):
    return {"result": [{"from_name": q, "value": {"choices": a}} for q, a in given.items()]}


def responses(votes):
    """With a question in free text."""
    votes = [given | {"why": f"as I said before, {user}"} for user, given in enumerate(votes)]
    return {
        question: [
            {"value": v[question], "user_id": u} for u, v in enumerate(votes) if question in v
        ]
        for question in ("food", "service", "why")
    }


SEVERAL = {
    "label-studio.json": json.dumps(
        [
            {"id": n, "data": {"text": TEXT_OF[n]}, "annotations": list(map(studio_result, votes))}
            for n, votes in VOTES.items()
        ]
    ),
    "label-studio-min.json": json.dumps(studio_votes(dict)),
    "label-studio.csv": table(studio_votes(json.dumps)),
    "argilla.jsonl": lines(
        {"id": n, "fields": {"text": TEXT_OF[n]}, "responses": responses(votes or VOTES[11])}
        | {"status": "completed" if votes else "pending"}
        for n, votes in VOTES.items()
    ),
    "argilla-flat.jsonl": lines(
        {"id": n, "text": TEXT_OF[n]}
        | {
            f"{question}.responses{part}": [response[key] for response in given]
            for question, given in responses(votes).items()
            for part, key in [("", "value"), (".users", "user_id")]
        }
        for n, votes in VOTES.items()
    ),
}


@pytest.mark.parametrize("name", SEVERAL)
def test_annotators_questions_and_unreached_tasks_are_alike_in_every_tool(dataset, content, name):
    data = dataset(name, SEVERAL[name])
    rows = content(data)
    assert rows.labels == [
        ("food > good", "service > bad"),
        ("food > bad", "food > cold", "service > good"),
    ]
    assert (rows.texts, rows.features) == (TEXTS[:2], [{}] * 2)
    one = dataset(name, SEVERAL[name], labels="service")
    assert content(one)[:2] == ([("bad",), ("good",)], [{}] * 2)
    for trained in (data, one):
        assert dataset(name, SEVERAL[name], like=trained).labelled().labels == trained.labels


def test_the_data_of_label_studios_tasks_are_no_questions(read):
    rows = [{"plan": "Pro"} | row for row in studio_votes(json.dumps)]
    assert read("t.csv", table(rows)).features[0] == {"plan=Pro": 1}
    assert read("t.csv", table(rows[:-1]), categorical="plan").features[0] == {"plan=Pro": 1}
    assert read("t.json", json.dumps(rows[:-1])).features[0] == {"plan=Pro": 1}


def test_prodigys_sessions_vote(read):
    choices = [["a"], ["a", "b"], ["c"]]
    text = lines({"text": "hi", "_input_hash": 1, "accept": c, "answer": "accept"} for c in choices)
    assert read("t.jsonl", text).labels == [("a",)]


def test_doccanos_files_of_several_annotators_vote(saved):
    answers = [[["a"], ["b"]], [["a", "b"], []], [["c", "a"], []]]
    tasks = [
        [{"id": n, "text": TEXTS[n], "label": s, "Comments": []} for n, s in enumerate(own)]
        for own in answers
    ]
    files = [saved(f"{user}.jsonl", lines(own)) for user, own in enumerate(tasks)]
    assert read_dataset(files).labels == [("a",), ("b",)]


def test_doccanos_fasttext_may_have_a_text_of_several_lines(read):
    rows = read("t.txt", '"__label__a one, ""two""\nthree __comment__so so"\n__label__b four \n')
    assert (rows.labels, rows.texts) == ([("a",), ("b",)], ['one, "two"\nthree', "four"])


def test_skipped_tasks_are_still_predicted_on(dataset):
    text = EXPORTS["label-studio.json"]
    assert dataset("b.json", text, like=dataset("a.json", text)).ids == [11, 12, 13, 14, 15]


def test_label_studios_taxonomy_gives_paths(read):
    result = [{"type": "taxonomy", "value": {"taxonomy": [["Billing", "Refund"], ["Login"]]}}]
    task = {"id": 1, "data": {"text": "hi"}, "annotations": [{"result": result}]}
    assert read("t.json", json.dumps([task])).labels == [("Billing > Refund", "Login")]


def test_a_label_that_spacys_cats_leave_out_is_unknown(dataset):
    cats = [{"a": 1, "b": 0, "c": 0}, {"a": 0, "b": 1}]
    assert dataset("t.jsonl", lines({"text": "hi", "cats": c} for c in cats)).unknown == [
        (),
        ("c",),
    ]


def test_spans_are_no_labels_of_a_text(refusal):
    text = lines([{"text": "Peter left", "label": [[0, 5, "PERSON"]]}])
    assert refusal("t.jsonl", text).startswith("t.jsonl:1: labels are a list of strings")
