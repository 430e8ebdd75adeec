"""agreement_panel: each study is the one that agreement makes of its rows, however they are laid out."""

import hashlib

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import obliq
from obliq.studies.panel import agreement_panel
from obliq.studies.panel.spec import read_spec

LEVELS = {"Total protein": 70, "Na": 140, "K": 4}
LONG = {"by": "test", "instrument": "analyser", "result": "value", "sample": "id", "method": "deming"}
WIDE = {"by": "test", "sample": "id", "method": "deming"}


@pytest.fixture
def wide(rng):
    true = np.repeat(list(LEVELS.values()), 24) * rng.uniform(0.5, 1.5, 72)
    results = {name: (k * true * rng.normal(1, 0.01, 72)).round(3) for name, k in (("A", 1), ("B", 1), ("C", 1.2))}
    return pl.DataFrame({"id": [f"S{k}" for k in range(24)] * 3, "test": np.repeat(list(LEVELS), 24), **results})


@pytest.fixture
def long(wide):
    rows = wide.unpivot(index=["id", "test"], variable_name="analyser", value_name="value")
    return rows.sample(fraction=1, shuffle=True, seed=1)


def as_file(frame, **options):
    return frame.write_csv(**options).encode()


def with_cell(long, column, text, **where):
    chosen = pl.all_horizontal(pl.col(name) == value for name, value in where.items())
    return long.with_columns(pl.when(chosen).then(pl.lit(text)).otherwise(pl.col(column).cast(str)).alias(column))


def assert_as_alone(study, wide, test, y="B"):
    alone = obliq.agreement("A", y, "deming", data=wide.filter(test=test))
    found, expected = ((s.n, s.fit.slope, s.fit.intercept, *s.difference.limits) for s in (study, alone))
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        as_file,
        lambda frame: as_file(frame, separator=";", decimal_comma=True),
        lambda frame: frame.to_dict(as_series=False),
        lambda frame: pd.DataFrame(frame.to_dict(as_series=False)).set_axis(range(len(frame), 0, -1)),
    ],
)
def test_a_shuffled_export_is_paired_by_id(wide, long, form):
    lacking = {"id": "S3", "test": "K"}
    panel = agreement_panel("A", data=form(long.remove(**lacking, analyser="B").remove(test="Total protein")), **LONG)
    assert set(panel.studies) == {f"{test} / {y}" for test in ("Na", "K") for y in "BC"}
    assert_as_alone(panel.studies["K / B"], wide.remove(**lacking), "K")
    assert_as_alone(panel.studies["Na / C"], wide, "Na", "C")
    assert [each.sample for each in panel.studies["K / B"].excluded] == ["S3"]


def test_a_wide_table_arrays_and_each_y(wide):
    assert_as_alone(
        agreement_panel("A", "B", data=as_file(wide), **WIDE).studies["Total protein"], wide, "Total protein"
    )
    arrays = agreement_panel(*(wide[name].to_numpy() for name in ("A", "B", "test")), method="deming")
    assert_as_alone(arrays.studies["Na"], wide, "Na")
    each = agreement_panel("A", ["B", "C"], data=wide, each_y=True, allowable_percent=5, **WIDE)
    assert [entry.verdict for entry in each.entries] == ["pass", "fail"] * 3
    assert each.verdict == "fail"


def test_a_workbook_with_a_sheet_for_each_analyte(wide, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for test in [*LEVELS, "Hidden"]:
        sheet = book.create_sheet(test)
        for row in [["id", "A", "b2" if test == "Na" else "B"], *wide.filter(test=test)["id", "A", "B"].rows()]:
            sheet.append(row)
    sheet.sheet_state = "hidden"
    book.save(tmp_path / "book.xlsx")
    panel = agreement_panel("A", "B", data=tmp_path / "book.xlsx", method="deming", allowable_percent=5)
    assert_as_alone(panel.studies["K"], wide, "K")
    assert (list(panel.refusals), panel.verdict) == (["Na"], "inconclusive")
    assert "'Sheet', 'Hidden'" in panel.notes[0]
    assert "<dt>Sheet</dt><dd>K</dd>" in panel.studies["K"].to_html()


def test_an_export_is_found_beside_a_sheet_of_limits(wide, long, tmp_path):
    book = openpyxl.Workbook()
    for row in (["test", "at", "allowable"], ["K", 4, 0.5], ["Na", 140, 4]):
        book.active.append(row)
    sheet = book.create_sheet("Export")
    for row in [long.columns, *long.filter(test="K").rows()]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    study = agreement_panel("A", "B", data=path, spec=path, **LONG).studies["K"]
    assert_as_alone(study, wide, "K")
    assert (study.input.sheet, study.allowable) == ("Export", 0.5)


def test_a_first_sheet_that_cannot_be_read_stops_no_other(wide, tmp_path):
    book = openpyxl.Workbook()
    for row in [[450, 620], *wide.filter(test="K")["A", "B"].rows()]:
        book.active.append(row)
    sheet = book.create_sheet("K")
    for row in [["A", "B"], *wide.filter(test="K")["A", "B"].rows()]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(obliq.ObliqError):
        obliq.open_table(path)
    panel = agreement_panel(data=path, method="deming")
    assert (list(panel.refusals), list(panel.studies)) == (["Sheet"], ["K"])


def test_a_bad_cell_stops_only_its_own_study(long):
    text = as_file(with_cell(long, "value", "clotted", id="S5", test="Na", analyser="C"))
    panel = agreement_panel("A", data=text, allowable_percent=50, **LONG)
    line = next(k for k, row in enumerate(text.splitlines(), 1) if b"clotted" in row)
    assert (list(panel.refusals), len(panel.studies), panel.verdict) == (["Na / C"], 5, "inconclusive")
    assert f"line {line}" in panel.refusals["Na / C"]
    assert panel.studies["K / B"].input.sha256 == hashlib.sha256(text).hexdigest()


def test_a_rerun_is_a_replicate_unless_the_first_is_omitted(wide, long):
    first = long.filter(id="S1", test="K", analyser="B").with_columns(value=99.0, why=pl.lit("short sample"))
    rows = pl.concat([first, long], how="diagonal")
    both = agreement_panel("A", "B", data=rows, **LONG).studies["K"]
    assert both.replicates.y.measurements == 25
    assert "1 sample has more results by one method" in " ".join(both.notes)
    assert "missing" not in " ".join(both.notes)
    study = agreement_panel("A", "B", data=rows, omit="why", **LONG).studies["K"]
    assert_as_alone(study, wide, "K")
    assert [each.reason for each in study.omitted] == ["short sample"]


def test_each_analyte_may_have_lots_of_its_own(wide, long):
    lots = long.remove(analyser="C").with_columns(analyser=pl.col("test") + "-" + pl.col("analyser"))
    panel = agreement_panel(data=lots, spec={test: {"reference": f"{test}-A"} for test in LEVELS}, **LONG)
    assert_as_alone(panel.studies["Na"], wide, "Na")


def test_units_that_differ_stop_a_study(long):
    rows = with_cell(long.with_columns(Unit=pl.lit("µmol/L")), "Unit", "mg/dL", test="K", analyser="B")
    panel = agreement_panel(
        "A", "B", data=rows, spec={"Na": {"unit": "g/L"}, "Total protein": {"unit": "umol/l"}}, **LONG
    )
    assert "'mg/dL'" in panel.refusals["K"]
    assert "limits in 'g/L'" in panel.refusals["Na"]
    assert panel.studies["Total protein"].unit == "umol/l"


def test_the_unit_in_a_header_is_held_against_the_spec(wide):
    text = as_file(wide).replace(b"\n", b"\n,,mg/dL,mg/dL,\n", 1)
    panel = agreement_panel("A", "B", data=text, spec={"Na": {"unit": "mmol/L"}}, **WIDE)
    assert (list(panel.refusals), panel.studies["K"].unit) == (["Na"], "mg/dL")


@pytest.mark.parametrize("form", [as_file, lambda frame: frame])
def test_limits_flags_and_exclusions_reach_each_study(wide, long, form):
    rows = with_cell(long.remove(id="S9", test="Na"), "value", "<1.5", id="S1", test="K", analyser="B")
    flagged = f"{wide.filter(id='S2', test='K')['A'][0]} H"
    rows = form(with_cell(rows, "value", flagged, id="S2", test="K", analyser="A"))
    options = {"strip_flags": True, "spec": {"K": {"exclude": {"S4": "lipaemic"}}}, **LONG}
    panel = agreement_panel("A", "B", data=rows, exclude={"S9": "haemolysed"}, **options)
    assert_as_alone(panel.studies["K"], wide.remove(pl.col("id").is_in(["S1", "S4", "S9"])), "K")
    assert [each.y for each in panel.studies["K"].censored] == ["<1.5"]
    assert (panel.studies["Na"].n, panel.studies["K"].without_exclusions.n) == (23, 23)
    with pytest.raises(obliq.ObliqError, match="'S99', which no study has"):
        agreement_panel("A", "B", data=rows, exclude={"S99": "lost"}, **options)


def test_an_export_of_several_analytes_is_not_taken_for_one(long):
    with pytest.raises(obliq.ObliqError, match="'test'"):
        agreement_panel("A", "B", data=as_file(long), **LONG | {"by": None})


def test_the_spec_replaces_the_defaults_and_its_gaps_are_told(wide):
    spec = b"Test,Decision level,Allowable bias,Source\nna,100,0.001,EFLM\nNa,150,5%,EFLM\nK,3,oops,\nUrea,5,1,\n"
    panel = agreement_panel("A", "B", data=wide, spec=spec, at=70, allowable_percent=10, **WIDE)
    limits = {test: [(each.at, each.allowable) for each in study.bias] for test, study in panel.studies.items()}
    assert limits == {"Total protein": [(70, 7)], "Na": [(100, 0.001), (150, 7.5)]}
    assert "line 4" in panel.refusals["K"]
    assert all(f"'{word}'" in " ".join(panel.notes) for word in ("Source", "Total protein", "Urea"))


@pytest.mark.parametrize(
    "text",
    [
        "analyte,unit,at,allowable,allowable_percent\nHbA1c,%,5.5;7,,2.5\nTotal protein,g/L,60,3,",
        "Analyte;Unit;Levels;Allowable;Allowable (%)\nHbA1c;%;5,5 7;;2,5\nTotal protein;g/L;60;3;",
        'Limits for 2027\n\nanalyte,unit,at,limit\nHbA1c,%,"5.5, 7",±2.5 %\nTotal protein,g/L,60,3',
        "analyte\tunit\tlevel 1\tlevel 2\tbias\nHbA1c\t%\t5.5\t7\t2.5%\nTotal protein\tg/L\t60\t-\t3",
        "analyte,unit,at,allowable\nHbA1c,%,,2.5%\nHbA1c,,5.5,\nTotal protein,g/L,60,3\nHbA1c,,7,",
    ],
)
def test_a_spec_as_people_write_it(text):
    assert read_spec(text.encode(), None).analytes == {
        "HbA1c": {"unit": "%", "at": [5.5, 7], "allowable_percent": 2.5},
        "Total protein": {"unit": "g/L", "at": [60], "allowable": 3},
    }


def test_a_limit_may_carry_its_unit_and_an_alternative():
    text = """Test,Unit,Level,Bias limit,TEa
Na,mmol/L,135 mmol/L,≤ 1.5,±4 mmol/L
Glucose,mg/dL,70,<4%,6 mg/dL or 8% (greater)
K,mmol/L,4,0.2 mg/dL,
"""
    found = read_spec(text.encode(), None).analytes
    assert found["Na"] == {"unit": "mmol/L", "at": [135], "allowable": 1.5, "total_error": 4}
    limits = {"allowable_percent": 4, "total_error": 6, "total_error_percent": 8}
    assert found["Glucose"] == {"unit": "mg/dL", "at": [70], **limits}
    assert "'0.2 mg/dL'" in str(found["K"])


def test_the_total_error_may_differ_by_level_or_be_stated_once(wide):
    spec = b"test,at,TEa\nK,3,0.001\nK,5,50%\nNa,100,20\nNa,150,\n"
    panel = agreement_panel("A", "B", data=wide, spec=spec, **WIDE)
    k, na = (panel.studies[test].total_error for test in ("K", "Na"))
    assert (k.allowable, k.allowable_percent, na.allowable) == ((0.001, None), (None, 50), 20)
    assert 0 < k.n_within < k.n
    assert "±0.001 at 3, ±50% at 5" in str(panel)


def test_a_page_names_no_folder(long, tmp_path):
    (file := tmp_path / "export.csv").write_bytes(as_file(with_cell(long, "value", "clot", id="S1", test="K")))
    panel = agreement_panel("A", "B", data=file, **LONG)
    assert panel.refusals["K"].startswith("In 'export.csv', line")
    assert tmp_path.name not in panel.to_html()


def test_a_workbooks_percentage_is_not_a_fraction(tmp_path):
    book = openpyxl.Workbook()
    for row in (["analyte", "at", "TEa"], ["K", 4, 0.07], ["Na", 140, 0.03]):
        book.active.append(row)
    book.active["C2"].number_format = book.active["C3"].number_format = "0%"
    book.save(tmp_path / "spec.xlsx")
    assert read_spec(tmp_path / "spec.xlsx", None).analytes["K"] == {"at": [4], "total_error_percent": 7}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": "Z"}, "no results by 'Z'"),
        ({"x": None}, "Name the one reference"),
        ({"sample": None}, "needs `instrument`, `result` and `sample`"),
        ({"by": "sheet"}, "no sheets"),
        ({"by": "analyser"}, "given twice"),
        ({"method": "best"}, "No study could be made"),
        ({"spec": {"name": ["K"], "colour": ["red"]}}, "a column of analytes"),
    ],
)
def test_a_fault_of_the_whole_is_refused(long, change, message):
    with pytest.raises(obliq.ObliqError, match=message):
        agreement_panel(data=long, **{"x": "A"} | LONG | change)


def test_rows_with_no_analyte_are_told(long):
    panel = agreement_panel("A", "B", data=as_file(with_cell(long, "test", "", id="S2", test="K")), **LONG)
    assert "3 rows have no 'test'" in panel.notes[0]
