import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from model_files.make_samples import SAMPLES, answers
from numpy.testing import assert_array_equal

from credenet import CredenetError, load
from credenet._estimators.base import fitted_model
from credenet._store import archive as model_file_archive
from credenet._store.migrations import VERSION


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, packing=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def slots(node):
    """Every (container, key) within a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=VERSION + 1), "newer.*Upgrade"),
        (lambda d: d.update(version="1"), "no version"),
        (lambda d: d.update(format="other"), "not a credenet model"),
        (lambda d: d.update(estimator="os.system"), "unknown"),
        (lambda d: d.update(estimator="mlp_classifier"), "damaged"),
        (lambda d: d["arguments"].update(extra=1), "newer.*unknown argument 'extra'.*Upgrade"),
        (lambda d: d["state"].update(extra=1), "newer.*unknown field 'extra'.*Upgrade"),
        (lambda d: d["state"].pop("schema"), "damaged.*missing.*'schema'"),
        (lambda d: d["state"].update({"$type": "subprocess.Popen"}), "unknown type"),
        (lambda d: d["state"].update(n_rows="many"), "state.n_rows holds the wrong kind"),
        (lambda d: d["state"].update(n_rows=True), "state.n_rows holds the wrong kind"),
        (lambda d: d["state"].update(posterior=d["state"]["schema"]), "posterior holds the wrong"),
        (
            lambda d: d["state"]["posterior"]["members"][0]["network"].update(n_inputs=10**12),
            "impossible size",
        ),
        (lambda d: d["state"]["encoding"]["parts"][0].update(column=-1), "encoding"),
        (lambda d: d["state"]["schema"]["columns"].pop(), "relevance"),
    ],
)
def test_an_altered_document_is_refused(path, change, message):
    members = members_of(path)
    document = json.loads(members["model.json"])
    change(document)
    write_members(path, members | {"model.json": json.dumps(document)})
    with pytest.raises(CredenetError, match=message):
        load(path)


def test_absent_arguments_and_fields_take_their_defaults(model, table, path):
    members = members_of(path)
    document = json.loads(members["model.json"])
    del document["arguments"]["effort"], document["state"]["schema"]["columns"][1]["decimal"]
    write_members(path, members | {"model.json": json.dumps(document)})
    loaded = load(path)
    assert loaded.effort == 1.0
    assert_array_equal(loaded.predict(table[0]), model.predict(table[0]))


def test_a_warning_of_format_1_gains_its_wording_for_the_command(path):
    members = members_of(SAMPLES / "format-1" / "varying.credenet")
    document = json.loads(members["model.json"])
    document["state"]["diagnostics"]["warnings"] = ['Use noise="student".']
    write_members(path, members | {"model.json": json.dumps(document)})
    loaded = load(path)
    assert loaded.diagnostics_.warnings == ('Use noise="student".',)
    assert fitted_model(loaded).notices[0].for_command() == "Use --noise student."


def test_foreign_files_are_refused_unopened(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    members = members_of(path)
    write_members(path, members | {"arrays/0.npy": npy(np.array([Trap()]))})
    with pytest.raises(CredenetError, match="does not hold numbers"):
        load(path)
    write_members(path, {"sheet.xml": "<a/>"})
    for contents in (path.read_bytes(), b"", b"a,b\n1,2\n", pickle.dumps(Trap())):
        path.write_bytes(contents)
        with pytest.raises(CredenetError, match="not a credenet model"):
            load(path)
    assert not (tmp_path / "sprung").exists()
    with pytest.raises(CredenetError, match="Cannot read"):
        load(tmp_path / "absent")


def test_every_array_is_held_to_its_shape(path):
    members = members_of(path)
    for name in list(members)[1:]:
        write_members(path, members | {name: npy(np.ones((1, 1, 1, 1)))})
        with pytest.raises(CredenetError, match="wrong shape"):
            load(path)


def test_false_sizes_are_not_believed(path):
    members, header = members_of(path), io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**14,)}
    np.lib.format.write_array_header_1_0(header, claim)
    write_members(path, members | {"arrays/0.npy": header.getvalue()})
    with pytest.raises(CredenetError, match="stated size"):
        load(path)
    for size, message in [(10, "damaged"), (10**6, "stated size"), (2**40, "limit")]:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
            archive.getinfo("arrays/0.npy").file_size = size
        with pytest.raises(CredenetError, match=message):
            load(path)
    write_members(path, members | {"model.json": "[" * 10**6})
    with pytest.raises(CredenetError, match="damaged"):
        load(path)


def test_what_could_not_be_loaded_is_not_saved(model, path, monkeypatch):
    monkeypatch.setattr(model_file_archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(CredenetError, match="limit"):
        model.save(path)


def test_a_file_that_was_zipped_again_still_loads(model, table, path):
    write_members(path, members_of(path), zipfile.ZIP_DEFLATED)
    assert_array_equal(load(path).predict(table[0]), model.predict(table[0]))


def test_a_cut_or_flipped_file_loads_whole_or_not_at_all(path, tmp_path, rng):
    original = path.read_bytes()
    for length in rng.integers(2, len(original), 20):
        path.write_bytes(original[:length])
        with pytest.raises(CredenetError, match="cut short"):
            load(path)
    for position in rng.integers(len(original), size=200):
        damaged = bytearray(original)
        damaged[position] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            loaded = load(path)
        except CredenetError:
            continue
        loaded.save(tmp_path / "again")
        assert (tmp_path / "again").read_bytes() == original


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_whatever_loads_after_random_edits_can_predict(tmp_path, rng):
    samples = sorted(SAMPLES.glob("*/*.credenet"))
    strange = [None, True, -1, 0, 3, 10**30, 0.5, "", "x", [], [[]], {}]
    for _ in range(150):
        members = members_of(samples[rng.integers(len(samples))])
        document = json.loads(members["model.json"])
        places = list(slots(document))
        node, key = places[rng.integers(len(places))]
        if isinstance(node[key], dict) and node[key].get("$type") == "array":
            shape = node[key]["shape"] = rng.integers(4, size=rng.integers(3)).tolist()
            members[node[key]["file"]] = npy(np.ones(shape))
        else:
            node[key] = strange[rng.integers(len(strange))]
        write_members(tmp_path / "m", members | {"model.json": json.dumps(document)})
        try:
            assert len(answers(load(tmp_path / "m"))["novelty"]) == 3
        except CredenetError:
            continue
