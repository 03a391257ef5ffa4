import json

from numpy.testing import assert_allclose

from credenet import average_effect, load, read_table


def test_the_effect_is_the_librarys(run):
    table = read_table("train.csv")
    effect = average_effect(load("level.credenet"), table, table["level"], "dose", values=(1, 3))
    found = json.loads(run("effect level.credenet train.csv --of dose --values 1 3 --json").stdout)
    assert_allclose(list(found["effects"]["level"].values()), [effect.estimate, *effect.interval()])
    assert abs(effect.estimate - 6) < 0.6


def test_a_class_gets_a_sentence_and_a_remedy_is_a_flag(run):
    said = run("effect state.credenet train.csv --of site --level 0.8").stdout
    assert "from 'north' to 'south'" in said
    assert "the probability of 'well'" in said
    assert "80% interval" in said
    refused = run("effect state.credenet train.csv --of site --values north east", 2)
    assert "--values OLD NEW" in refused.stderr
