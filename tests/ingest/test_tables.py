import json
from datetime import date
from decimal import Decimal

import openpyxl
import pandas as pd
import pytest

from graphmem import InputError, LimitError, Name
from graphmem.values import limits
from tests.support import objects, python, utc

PLAIN = (
    "subject,relation,object,valid_from,valid_to\nZoë,lives_in,Köln,2020-03-01,2022-01-13\nZoë,likes,tea,2021-01-02,\n"
)
ROWS = [
    ["Zoë", "lives_in", "Köln", date(2020, 3, 1), date(2022, 1, 13)],
    ["Zoë", "likes", "tea", date(2021, 1, 2), None],
]
HEADS = ["subject", "relation", "object", "valid_from", "valid_to"]
EXPECTED = [("Zoë", "lives_in", "Köln", utc(2020, 3), utc(2022, 1, 13)), ("Zoë", "likes", "tea", utc(2021, 1, 2), None)]


def stored(mem):
    return [(f.subject, f.relation, f.object, f.valid_from, f.valid_to) for f in mem.history()]


def dates(*spellings):
    text = PLAIN
    for iso, spelling in zip(("2020-03-01", "2022-01-13", "2021-01-02"), spellings, strict=True):
        text = text.replace(iso, spelling)
    return text


VARIANTS = {
    "plain": PLAIN,
    **{f"separator {s!r}": PLAIN.replace(",", s) for s in (";", "\t", "|", " , ")},
    **{encoding: PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")},
    "utf-16, big end first": ("\ufeff" + PLAIN).encode("utf-16-be"),
    **{f"line end {end!r}": PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n")},
    "synonyms": PLAIN.replace(",".join(HEADS), "Subject,PREDICATE,Object,Valid From,end (UTC)"),
    "edge list": PLAIN.replace(",".join(HEADS), "source,relation,target,start,until"),
    "titles": "sep=,\nPeople, as of March\n,,,,\n" + PLAIN,
    "quoted": "\n".join(", ".join(f'"{cell}" ' for cell in line.split(",")) for line in PLAIN.splitlines()),
    "relation as words": PLAIN.replace("lives_in", "Lives In"),
    "header twice": PLAIN + PLAIN.splitlines()[0],
    "short row": PLAIN.replace("2021-01-02,", "2021-01-02"),
    "present": PLAIN.replace("2021-01-02,", "2021-01-02,Present"),
    "day first": dates("01/03/2020", "13/01/2022", "02/01/2021"),
    "month first": dates("3/1/2020", "1/13/2022", "1/2/2021"),
    "month names": dates("March 2020", "13 Jan 2022", '"January 2, 2021"'),
    "spreadsheet day numbers": dates("43891", "44574", "44198.0"),
    "epoch": dates("1583020800", "1642032000000", "1609545600"),
    "json lines": "\n".join(json.dumps(dict(zip(HEADS, row, strict=True)), default=str) for row in ROWS),
    "json array": json.dumps([dict(zip(HEADS, row, strict=True)) for row in ROWS], default=str, indent=1),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_table_gives_the_same_facts_however_it_was_saved(mem, load, name):
    load(VARIANTS[name])
    assert stored(mem) == EXPECTED


@pytest.mark.parametrize("kind", ["xlsx", "parquet", "frame"])
def test_workbooks_parquet_and_frames_with_mapped_columns(mem, tmp_path, kind):
    heads = ["Employee", *HEADS[1:]]
    source = frame = pd.DataFrame(ROWS, columns=heads).astype({"valid_to": "datetime64[ns]"})
    if kind == "parquet":
        frame.to_parquet(source := tmp_path / "f.parquet")
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Read me"])
        sheet = book.create_sheet()
        for row in (["Staff"], [], heads, *ROWS):
            sheet.append(row)
        book.save(source := tmp_path / "f.xlsx")
    with pytest.raises(InputError, match="--column"):
        mem.ingest(source)
    mem.ingest(source, columns={"subject": "employee"})
    assert stored(mem) == EXPECTED and mem.ingest(source, columns={"subject": "employee"}).claims == 0


def test_an_unsettled_day_and_month_order_names_the_option(mem, load):
    text = dates("01/03/2020", "01/02/2022", "02/01/2021")
    with pytest.raises(InputError, match=r"line 2, column 'valid_from': '01/03/2020' could be .* --date-order"):
        load(text, skip_bad=True)
    load(text, date_order="dmy")
    assert stored(mem)[0][3:] == (utc(2020, 3), utc(2022, 2))


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("a,r,b,soon,", "column 'valid_from': 'soon' is not a time"),
        ("a,r,b,2020,2019", "column 'valid_to': '2019' is not after the start, '2020'"),
        ("a,r,,2020,", "column 'object': it is empty"),
        ("Smith, J,r,b,2020,2021", "it has 6 cells under 5 headings"),
        ('a,r,"b"c,2020,', "a quotation mark is out of place"),
    ],
)
def test_a_bad_row_fails_the_file_or_is_listed(mem, load, row, problem):
    header, rest = PLAIN.split("\n", 1)
    with pytest.raises(InputError, match=f"f.csv line 3, {problem}"):
        load(f"{header}\n\n{row}\n{rest}")
    assert stored(mem) == []
    (left,) = load(f"{header}\n\n{row}\n{rest}", skip_bad=True).skipped
    assert left.line == 3 and problem in left.problem and stored(mem) == EXPECTED


def test_a_broken_json_line_is_one_bad_row(mem, load):
    first, second = VARIANTS["json lines"].splitlines()
    report = load(f"{first}\n{first[:30]}\n[\n{second}\n".replace("[\n", "7\n"), "f.jsonl", skip_bad=True)
    assert [row.line for row in report.skipped] == [2, 3] and stored(mem) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Stock\nService,Property,Value\na,b,c\n", "no header with the column subject .it has 'Service,"),
        ("name,age\nAnn,3\n", "no header with the columns subject, relation, object"),
        ('subject,relation,object\na,r,"b\nc,r,d\n', "line 2: a quotation mark is never closed"),
        ("subject,relation,object,start,begin\n", "several columns could be valid_from"),
        ("subject,relation,object\nZoë,r,b\n".encode() + b"Zo\xeb,r,c\n", "line 3 is not UTF-8"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "line 1 is not UTF-8"),
        (b"PK\x03\x04 not really", "not a readable xlsx"),
        (b"PAR1 not really", "not a readable Parquet"),
        ('{"weather": "fine"}', "holds no facts"),
    ],
)
def test_an_unreadable_file_names_the_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content, skip_bad=True)


def test_quotes_in_a_tab_separated_file_are_text_unless_they_quote(mem, load):
    load('subject\trelation\tobject\na\tsang\t"Heroes\nb\tsang\t"Help" (live)\n', "f.tsv")
    assert objects(mem.facts()) == ['"Heroes', '"Help" (live)']


def test_nesting_has_a_limit(load):
    for depth in (limits.NESTING + 1, 100_000):
        with pytest.raises(LimitError, match="nests over"):
            load('{"messages": ' + "[" * depth + "]" * depth + "}", "f.json")


@pytest.mark.parametrize("opening", ["subject,relation,object\\na,r,", '{\\"messages\\": \\"'])
@pytest.mark.slow
def test_an_enormous_line_is_refused_under_a_memory_cap(tmp_path, opening):
    code = f"""
        import os, resource, sys
        from graphmem import LimitError, Memory
        with open(sys.argv[1], "w") as file:
            file.write("{opening}")
            for _ in range(400):
                file.write("x" * 1_000_000)
        resource.setrlimit(resource.RLIMIT_AS, (700_000_000, 700_000_000))
        try:
            Memory().ingest(sys.argv[1])
        except LimitError as error:
            print(error)
        os.remove(sys.argv[1])
    """
    assert "is over" in python(code, tmp_path / "huge.txt")


def test_long_decimal_ids_stay_apart(mem):
    ids = [2**60, 2**60 + 1]
    mem.ingest([{"subject": "Ann", "relation": "holds_card", "object": Decimal(id)} for id in ids])
    assert sorted(fact.object for fact in mem.facts("Ann")) == ids


def test_an_empty_cell_is_no_key(mem):
    with pytest.raises(InputError, match="NaN"):
        mem.add(Name("Ann", key=float("nan")), "likes", "tea")
