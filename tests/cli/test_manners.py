import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from credenet._cli import job, main
from credenet._model.likelihoods import NOISE_MODELS
from credenet._problem.options import METHODS


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target level", "Cannot read absent.csv"),
        ("fit train.csv", "Name the column to predict"),
        ("fit train.csv --target levle", "Did you mean 'level'?"),
        ("fit train.csv --target level --drop level", "and also by --drop"),
        ("fit train.csv --target level --weight site", "The weight 'site'"),
        ("fit train.csv --target state --task regression", "holds labels"),
        ("fit train.csv --target id", "differs in most rows"),
        ("fit train.csv --target level --weight dose --weight id", "--weight takes one value"),
        ("fit train.csv --target level --header --no-header", "takes one value"),
        ("predict level.credenet new.csv -o a.csv --output b.csv", "takes one value"),
        ("suggest level.credenet train.csv --range dose=0:1 --range dose=2:3", "same column"),
        ("fit train.csv --target level --group sight --group id", "Did you mean 'site'?"),
        ("fit train.csv --target level --hidden wide", "--hidden"),
        ("fit train.csv --target level --effort nan", "above zero"),
        ("fit train.csv --target level --jobs 0", "'0' is not a number of cores"),
        ("report level.credenet train.csv --jobs 0", "'0' is not a number of cores"),
        (
            "fit train.csv --target level --method evidence --hidden 60,60",
            "Use --method hmc or --method minibatch",
        ),
        ("fit train.csv --target level --noise count", "--noise"),
        ("fit train.csv --target level -o ./train.csv", "also an input"),
        ("fit train.csv --target level -o new.csv", "not a table"),
        ("fit train.csv --target level -o nowhere/m", "folder does not exist"),
        ("fit train.csv --target level -o .", "is a folder"),
        ("predict new.csv level.credenet", "not a credenet model"),
        ("predict level.credenet new.csv -o level.credenet", "also an input"),
        ("predict level.credenet new.csv -o out.json", "End the name in"),
        ("predict level.credenet new.csv --level 90", "write 90% as 0.9"),
        ("predict level.credenet new.csv --quantiles 0.5,1", "between 0 and 1"),
        ("predict level.credenet new.csv --reject-below 0.8", "predicts a number"),
        ("predict state.credenet new.csv --above 3", "predicts a class"),
        ("predict state.credenet new.csv --priors ill=0.5,well=0.6", "sum to 1"),
        ("predict state.credenet new.csv --priors ill=0.5,fine=0.5", "Unknown class 'fine'"),
        ("predict state.credenet new.csv --priors 0.5,0.5", "LABEL=SHARE"),
        ("predict state.credenet new.csv --priors ill=.9,ill=.5,well=.5", "each class once"),
        ("predict state.credenet new.csv --loss train.csv", "In the loss table"),
        ("predict level.credenet new.csv --x-std dose=1 --x-std Dose=2", "named twice"),
        ("predict level.credenet new.csv --within 0:9 --within level=9:20", "named twice"),
        ("suggest level.credenet new.csv --goal level=max --goal LEVEL=min", "named twice"),
        ("decide new.csv", "No column holds probabilities"),
        ("decide new.csv --columns dose,level", "must sum to 1"),
        ("decide new.csv --priors estimate", "--train-priors"),
        ("evaluate new.csv", "TABLE --target COL"),
        ("evaluate level.credenet new.csv --effort 2", "already settled"),
        ("evaluate level.credenet new.csv --target dose", "also an input"),
        ("fit train.csv --target level --cv 3", "Add --report"),
        ("fit train.csv --target level --report new.csv", "end its name in .html"),
        ("fit train.csv --target level --report nowhere/r.html", "folder does not exist"),
        ("fit train.csv --target level --report r.html -o r.html", "both name"),
        ("report level.credenet -o level.credenet", "also an input"),
        ("report level.credenet --cv 5", "Give a TABLE"),
        ("report level.credenet new.csv --cv 1", "2 or more"),
        ("report level.credenet new.csv --reject-below 0.8", "predicts a number"),
        ("report state.credenet --priors estimate", "Give a TABLE"),
        ("report state.credenet new.csv --target absent", "lacks 'absent'"),
        ("demo new.csv", "is a file"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, 2)
    assert message in result.stderr
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_and_ctrl_c(run, monkeypatch):
    def fail(error):
        def failing(*arguments):
            raise error

        return failing

    monkeypatch.setattr(os, "fsync", fail(OSError(errno.ENOSPC, "No space left on device")))
    assert "No space left" in run("predict level.credenet new.csv -o out.csv", 2).stderr
    assert not Path("out.csv").exists()
    monkeypatch.setattr(job, "read_file", fail(KeyboardInterrupt()))
    assert run("fit train.csv --target level", 130).output == ""


def test_a_closed_pipe_is_silent(run):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "credenet", "inspect", "new.csv"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_names_are_neither_markup_nor_escapes(run):
    rows = "".join(f"{i % 7},{i % 7 + i / 50}\n" for i in range(30))
    Path("t.csv").write_text("[/red]\x1b[2J,[bold]y\n" + rows)
    for line in ("inspect t.csv", "fit t.csv --target 1 --method evidence --hidden 0"):
        output = run(line).output
        assert "[/red]\\x1b[2J" in output
        assert "[bold]y" in output
        assert "\x1b" not in output


def test_help_imports_nothing_heavy():
    script = """if True:
        import sys
        from credenet._cli import main
        for words in ([], *([name] for name in main.commands)):
            main([*words, "--help"], standalone_mode=False)
        print({'numpy', 'polars', 'sklearn'} & set(sys.modules))"""
    pages = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "|".join(NOISE_MODELS) in pages
    assert pages.endswith("\nset()\n")


def test_the_flags_offer_what_the_library_has():
    choices = {parameter.name: parameter.type for parameter in main.commands["fit"].params}
    assert set(choices["method"].choices) == set(METHODS)
    assert set(choices["noise"].choices) == {"auto", *NOISE_MODELS}
