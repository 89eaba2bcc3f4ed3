from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsweep.errors import SweepError
from tensorsweep.results.status import Status
from tensorsweep.sweep.ledger.records import Batch, Run
from tensorsweep.sweep.ledger.segments import Ledger, Writer


def batch(replicate, value):
    run = Run("p", "s", replicate, Status.OK, metrics={"m": value})
    return Batch("c.yaml", "e", "", 0.0, 0.0, [run])


def values(folder):
    return {key[2]: run.metrics["m"] for key, run in Ledger(folder).runs.items()}


@given(position=st.integers(0, 10_000), flip=st.integers(0, 255))
def test_a_cut_or_a_changed_byte_loses_runs_but_never_changes_one(tmp_path_factory, position, flip):
    folder = tmp_path_factory.mktemp("ledger")
    written = {k: k / 7 for k in range(5)}
    with Writer(folder) as ledger:
        ledger.append(batch(*item) for item in written.items())
    (segment,) = folder.glob("*.jsonl")
    content = bytearray(segment.read_bytes())
    position %= len(content)
    content[position] ^= flip
    segment.write_bytes(content if flip % 2 else content[:position])
    survivors = values(folder)
    assert survivors.items() <= written.items()
    with Writer(folder) as ledger:
        ledger.append(batch(*item) for item in written.items() - survivors.items())
    assert values(folder) == written


def test_there_is_one_writer(tmp_path):
    with Writer(tmp_path), pytest.raises(SweepError, match="another sweep is running"):
        Writer(tmp_path, patience=0)


def write_lines(folder, *entries):
    lines = [b"%08x %s\n" % (crc32(entry), entry) for entry in entries]
    (folder / "00000001.jsonl").write_bytes(b"".join(lines))


def test_format_1_stays_readable(tmp_path):
    write_lines(
        tmp_path,
        b'{"type":"header","format":1}',
        b'{"type":"code","id":"c","modules":{"mine.py":"ab"}}',
        b'{"type":"part","id":"s","spec":"x","name":"mine.py:M","parameters":{},"code":"c"}',
        b'{"type":"environment","id":"v","facts":{"numpy":"2.0"}}',
        b'{"type":"claim","experiment":"e","config":"c","digest":"d","points":[],"settings":[]}',
        b'{"type":"batch","config":"c","experiment":"e","environment":"v","time":0,"overhead":0,'
        b'"runs":[["p","s",3,"ok",0.5,7,{"m":0.1,"psnr":"inf"},{"rank":2},"","1.pack:0:9",0]]}',
    )
    metrics = {"m": 0.1, "psnr": "inf"}
    expected = Run("p", "s", 3, Status.OK, 0.5, 7, metrics, {"rank": 2}, "", "1.pack:0:9")
    assert Ledger(tmp_path).runs == {("p", "s", 3): expected}


def test_a_newer_format_is_refused(tmp_path):
    write_lines(tmp_path, b'{"type":"header","format":3}', b'{"type":"novelty"}')
    with pytest.raises(SweepError, match="newer tensorsweep"):
        Ledger(tmp_path)


def test_a_failure_never_undoes_a_result(tmp_path):
    late = batch(0, 0.0)
    late.runs[0].status, late.runs[0].metrics = Status.TIMEOUT, None
    with Writer(tmp_path) as ledger:
        ledger.append([batch(0, 0.5), late])
    assert values(tmp_path) == {0: 0.5}
