import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tensorsweep.data.cells import blank_missing, label, labels, numbers
from tensorsweep.data.tables import Column, read_column
from tensorsweep.errors import InputError

pytestmark = pytest.mark.lowest

SCORES = [1.5, -2.25, 1234.5]
FORMS = {
    "clean": "id,score\n1,1.5\n2,-2.25\n3,1234.5\n",
    "semicolons and decimal commas": "id;score\n1;1,5\n2;-2,25\n3;1.234,5\n",
    "tabs and decimal commas": "id\tscore\n1\t1,5\n2\t-2,25\n3\t1234,5\n",
    "quoted decimal commas": 'id,score\n1,"1,5"\n2,"-2,25"\n3,"1234,5"\n',
    "thousands": 'id,score\n1,1.5\n2,−2.25\n3,"1,234.5"\n',
    "aligned by spaces": " id   score\n  1     1.5\n  2   -2.25 \n  3  1234.5\n",
    "case and spaces": "ID , Score \n1 , 1.5 \n2 , -2.25\n3 ,1234.5\n",
    "mark and CRLF": "\ufeffscore,id\r\n1.5,1\r\n-2.25,2\r\n1234.5,3",
    "CR": "id,score\r1,1.5\r2,-2.25\r3,1234.5\r",
    "empty rows": "\nid,score\n\n1,1.5\n,\n2,-2.25\n3,1234.5\n,\n\n",
    "title": "Study 4, score by subject\nsep=;\n\nid;score\n1;1,5\n2;-2,25\n3;1234,5\n",
    "title that is the name": "Score,,\nid,score,x\n1,1.5,\n2,-2.25,\n3,1234.5,\n",
    "repeated header": "id,score\n1,1.5\nid,score\n2,-2.25\n3,1234.5\n",
    "one column of decimal commas": "score\n1,5\n-2,25\n1234,5\n",
    "apostrophes": "name,score\nO'Neil,1.5\n'late,-2.25\nD'Arcy',1234.5\n",
    "backticks": "id,score\n`1,1.5\n2`,-2.25\n3,1234.5\n",
    "quoted line break": 'note,score\n"a\nb",1.5\n"c,d",-2.25\n,1234.5\n',
    "R's row names": '"","score"\n"1",1.5\n"2",-2.25\n"3",1234.5\n',
}


def column(tmp_path, text, key="score"):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_column(path, key)


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_people_save_them(tmp_path, form):
    assert numbers(column(tmp_path, FORMS[form])).tolist() == SCORES


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n-2.25\n1234.5\n",
        "My study\n\nscore\n1,5\n-2,25\n1234,5\n",
        "1.5,-2.25,1234.5\n",
        "score,\n1.5,\n-2.25,\n1234.5,\n",
    ],
)
def test_a_lone_vector_needs_no_key(tmp_path, text):
    assert numbers(column(tmp_path, text, None)).tolist() == SCORES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,score\n1,"1,234"\n2,7\n', "row 2: '1,234' may be 1234 or 1.234; set decimal"),
        ("id;score\n1;1.234\n2;7\n", "may be 1.234 or 1234"),
        ("id;score\n1;1,5\n2;2.5\n", "one decimal mark"),
        ("id,score,age\n1,1,5,30\n", "row 2 has 4 cells but the header has 3"),
        ("id score age\n1 30\n", "row 2 has 2 cells but the header has 3"),
        ("id,score\n1,high\n", "row 2: 'high' is not a number"),
        ("id,score\n1,inf\n", "'inf' is not a number"),
        ("id,score\n1,1_0\n", "'1_0' is not a number"),
        ("id;scores\n1;2\n", "did you mean 'scores'"),
        ("score,score\n1,2\n", "more than one column"),
        ("id,score\n", "no rows"),
        ("\n\n", "is empty"),
        ("name,score\nJosé,1\n".encode("cp1252"), "not UTF-8"),
        ("name,score\nA,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_doubt_gives_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        numbers(column(tmp_path, text))


def test_the_decimal_option_settles_it(tmp_path):
    cells = column(tmp_path, "id;score\n1;1,234\n")
    assert (numbers(cells, ",")[0], numbers(cells, ".")[0]) == (1.234, 1234)
    assert numbers(column(tmp_path, "id,score\n1,1.234\n"))[0] == 1.234


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Visit 1")
    for row in (["Study"], [], [None, "ID", "Score "], *([None, 10001, s] for s in SCORES)):
        sheet.append(row)
    path = tmp_path / "book.xlsx"
    book.save(path)
    assert numbers(read_column(path, "score")).tolist() == SCORES
    assert read_column(path, "id").cells == ["10001"] * 3
    assert read_column(path, "id").lines == [4, 5, 6]
    book.copy_worksheet(sheet)["C4"] = 9
    book.save(path)
    with pytest.raises(InputError, match="key: Visit 1!score"):
        read_column(path, "score")
    assert numbers(read_column(path, "visit 1 copy!score"))[0] == 9


def test_one_spelling_for_each_label():
    assert {label(text) for text in ("ADHD", " adhd ", "Adhd.", "ＡＤＨＤ")} == {"adhd"}
    assert {label(text) for text in ("1", "01", "+1", "1.0", "1,00", "1.000000e+00")} == {"1"}
    assert len({label(text) for text in ("1", "-1", "10", "1.5", "1,000", "A+", "A-")}) == 7
    cells = Column("", ["N/A", "NaN", "-999.0", "None", "0"], range(5))
    assert labels(blank_missing(cells, ["-999"])).tolist() == ["", "", "", "none", "0"]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_numbers_survive_either_decimal_mark(values):
    for mark in ".,":
        cells = [repr(value).replace(".", mark) for value in (0.5, *values)]
        assert numbers(Column("", cells, range(6), ";")).tolist() == [0.5, *values]
