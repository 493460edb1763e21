import re
import shlex
from dataclasses import fields

import pytest

from crfrank import CRFRanker
from crfrank.cli.learner import Settings
from tests.cli.definition import COMMANDS, options_of

MOST_MAIN_OPTIONS = 7


def sections(run, name):
    done = run(*name.split(), "--help")
    assert done.status == 0
    return dict(re.findall(r"(?m)^(\S.*):\n((?: .*\n)+)", done.out))


def flags_in(section):
    return re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", section)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_an_example_and_few_options_and_has_each_once(run, name):
    found = sections(run, name)
    assert next(iter(found)).startswith("Example")
    assert len(flags_in(found.get("Main options", ""))) <= MOST_MAIN_OPTIONS, "give some a panel"
    assert sorted(flags_in("".join(found.values()))) == sorted(options_of(name))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_are_valid_usage(name):
    for example in COMMANDS[name].examples:
        assert f"{example} ".startswith(f"crfrank {name} ")
        COMMANDS[name].make_context(name, shlex.split(example.removeprefix(f"crfrank {name}")))


def test_an_option_is_listed_under_its_own_panel_or_that_of_its_group(run):
    found = {heading: flags_in(text) for heading, text in sections(run, "train").items()}
    assert found["Main options"][:2] == ["--output", "--labels"]
    assert "--never" in found["Allowable label sets"]
    assert "--l2" in found["Learning"]


@pytest.mark.parametrize("group", ["", "connectives", "corpus"])
def test_no_summary_of_a_command_is_cut_short(run, group):
    listed = " ".join(" ".join(sections(run, group).values()).split())
    for name, command in COMMANDS.items():
        if name.rpartition(" ")[0] == group:
            assert command.help.partition("\n")[0] in listed


@pytest.mark.parametrize("name", ["audit", "sweep"])
def test_commands_of_the_crf_offer_no_setting_of_another_learner(name):
    offered = {option.name for option in options_of(name).values()}
    settings = {field.name for field in fields(Settings)} - {"rules"}
    assert offered & settings <= set(CRFRanker().get_params())


@pytest.mark.parametrize("line", ["sweep -C 1", "sweep --bias 1", "benchmark --decode map"])
def test_an_option_that_a_command_cannot_use_is_unknown(run, line):
    done = run(*line.split(), "rows.csv")
    assert done.status == 2
    assert "No such option" in done.err
