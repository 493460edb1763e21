"""Telling the user what each column of a file was taken for."""

from collections import defaultdict

from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import TABLES
from crfrank.runtime.strings import listing


def role_lines(dataset: Dataset) -> list[str]:
    if not len(dataset):
        return []
    columns = defaultdict(list)
    for name, role in dataset.schema.roles.items():
        is_padding = role == "ignored" and name.startswith("Unnamed: ")
        if dataset.schema.format in (*TABLES, "arff") and not is_padding:
            columns[role].append(name)
    if columns and all(names == [role] for role, names in columns.items()):
        return []  # the names say it all
    most_names = 20 if len(dataset.schema.roles) <= 40 else 4
    return [
        f"{dataset.source}, read as {dataset.schema.format}{':' if columns else ''}",
        *(f"  {role + ':':<13}{listing(names, most_names)}" for role, names in columns.items()),
    ]
