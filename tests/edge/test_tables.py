import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from edge.errors import UserError
from edge.rates import Rate
from edge.tables import read_table, write_csv


@pytest.mark.parametrize(
    "text",
    [
        "plant id,size\na b,1.5\nc,2\n",
        '\ufeffPlant ID, Size\r\n"a b", "1,5"\r\n\r\n,\r\nc,2',
        "Field notes, June\nPLANT_ID;SIZE;\na b;1,5;\nc;2;\n",
        "sep=\t\nsize\tplant-id\n1,5\ta b\nsize\tplant-id\n2\tc\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, newline="")
    rows = read_table(tmp_path / "t.csv", ["plant_id", "size"])
    assert [(row["plant_id"], row.number("size")) for row in rows] == [("a b", 1.5), ("c", 2)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,b\n1,2\n", "no header line with the columns size"),
        (b"size,Size\n1,2\n", "two columns for size"),
        (b"a,size\nx,1,5\n", "line 2 has more cells"),
        (b"a,size\nx,big\n", "line 2: size is 'big'"),
        ("size\n1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, data, message):
    (tmp_path / "t.csv").write_bytes(data)
    with pytest.raises(UserError, match=message):
        [row.number("size") for row in read_table(tmp_path / "t.csv", ["size"])]


@given(st.text('ab,;\t"\r\n\0 |', max_size=60))
def test_any_text_gives_rows_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text("a,b\n" + text, newline="")
    try:
        assert all(set(row.cells) <= {"a", "b", ""} for row in read_table(path, ["a", "b"]))
    except UserError as error:
        assert str(path) in str(error)


def test_text_that_a_spreadsheet_would_run_stays_text_and_numbers_stay_numbers():
    file = io.StringIO()
    write_csv(file, ["a", "b", "c"], [["=1+1", -1.5, None]])
    assert list(csv.reader(io.StringIO(file.getvalue())))[1] == ["'=1+1", "-1.5", ""]


@pytest.mark.parametrize(("hits", "total"), [(0, 10), (3, 10), (250, 250)])
def test_a_rates_interval_is_wilsons(hits, total):
    assert Rate(hits, total).interval == pytest.approx(
        binomtest(hits, total).proportion_ci(method="wilson"), abs=1e-6
    )
