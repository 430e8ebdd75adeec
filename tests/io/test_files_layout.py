"""No summary or header becomes a point, and no point is lost without a word."""

import numpy as np
import polars as pl
import pytest

from obliq import ObliqError
from obliq.io.folder import Share
from obliq.io.opening import open_table

X, Y = [12.4, 25.1, 31.9, 48.2, 55.7, 61.3], [13.0, 24.2, 33.5, 47.1, 58.4, 60.9]
SUMS, MEANS, SDS = "234.6,237.1", "39.1,39.5", "19.0,19.2"
NUMBERS = [f"{x},{y}" for x, y in zip(X, Y, strict=True)]
BARE = "".join(f"{pair}\n" for pair in NUMBERS)


def labelled(labels, row="{label},{pair}\n"):
    return "".join(row.format(label=label, pair=pair) for label, pair in zip(labels, NUMBERS, strict=True))


ROWS = labelled(f"S{i}" for i in range(1, 7))
IDS, PLAIN = "id,x,y\n" + ROWS, "x,y\n" + BARE
TREES = "id,x,y\n" + labelled(["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel"])


@pytest.fixture
def table(tmp_path):
    def save(text, **options):
        (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return open_table(path, **options)

    return save


def read(table, names="xy"):
    found = table.read(list(names))
    return [column.tolist() for column in found.values], " ".join(found.notes)


NAMES = ["Mean n=6", "Sum total", "Group mean", "Ave", "Overall", "MW", "Ø", "Site A mean", ""]
SUMMARIES = {
    **{f"{name} under ids": IDS + f"{name},{MEANS}\n" for name in NAMES},
    **{f"{name} under words": TREES + f"{name},{MEANS}\n" for name in NAMES},
    "unknown in a block": IDS + f"Mean,{MEANS}\nBias,0.4,0.1\nSD,{SDS}\nn,6,6\n",
    "unknown ends a block": IDS + f"\nMean,{MEANS}\nSD,{SDS}\n+2SD,77,78\n95% CI,20,20\nQ1,25,24\n",
    "unknown in a block under words": TREES + f"Mean,{MEANS}\nBias,0.4,0.1\nSD,{SDS}\n",
    "unknown opens a block": IDS + f"\nBias,0.4,0.1\nMean,{MEANS}\n",
    "any name in a block": IDS + f"Mean,{MEANS}\nDrift,0.4,0.1\nSD,{SDS}\n",
    "label last": "x,y,id\n" + labelled("abcdef", "{pair},{label}\n") + f"{SUMS},Total\n",
    "label in a column of its own": "x,y,\n" + BARE.replace("\n", ",\n") + f"{SUMS},Total\n",
    "label after a number": "no,id,x,y\n" + labelled(range(6), "{label},S{label},{pair}\n") + f"6,Total,{SUMS}\n",
    "label after a group": "site,id,x,y\n" + labelled(range(6), "A,S{label},{pair}\n") + f"A,Mean,{MEANS}\n",
    "a spreadsheet's subtotals": IDS.replace("S4", "A Total,69.4,70.7\nS4")
    + f"B Total,165.2,166.4\nGrand Total,{SUMS}\n",
    "a state above a total": IDS.replace("S6", "SD") + f"Total,{SUMS}\n",
    "median": IDS + "Median,40.05,40.3\n",
    "total on top": f"id,x,y\nTotal,{SUMS}\n" + ROWS,
    "unlabelled subtotals": IDS.replace("S4", ",69.4,70.7\nS4") + f",165.2,166.4\n,{SUMS}\n",
    "blocks in groups": IDS.replace("S4", "Mean,23.1,23.6\nSD,9.9,10.3\nn,3,3\nS4") + "Mean,55.1,55.5\nSD,6.6,7.4\n",
    "means of named groups": TREES.replace("Elm", "Mean,23.1,23.6\nElm") + "Mean,55.1,55.5\n",
    "subtotal among words": TREES.replace("Elm", "Subtotal,69.4,70.7\nElm"),
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_summaries_are_left_out_with_a_note(table, name):
    values, notes = read(table(SUMMARIES[name]))
    assert values == [X, Y]
    assert "Left out" in notes


@pytest.mark.parametrize(
    "labels",
    [
        "poor,average,good,poor,good,good",
        "Poor,Average,Poor,Good,Fair,Average",
        "TX,NY,CA,OR,WA,SD",
        "dry,wet,average,dry,average,wet",
        "Dissolved,Total,Dissolved,Total,Dissolved,Total",
        "Albumin,Urea,Sodium,Glucose,Total protein,Total bilirubin",
        "Ann,Bob,Eve,Max,Tom,Min",
        "C,H,O,S,P,N",
        "R1,R2,R3,Q1,Q2,Q3",
        "S1,S2,S3,S4,S5,",
        "S1,S2,S3,S4,Blank,Control",
        "A:,B:,C:,D:,E:,F:",
        "# 1,# 2,# 3,# 4,# 5,# 6",
    ],
)
@pytest.mark.parametrize("row", ["{label},{pair}\n", "{pair},{label}\n"])
def test_labels_of_points(table, labels, row):
    text = row.format(label="id", pair="x,y") + labelled(labels.split(","), row)
    assert read(table(text))[0] == [X, Y]


def test_a_remark_is_no_label(table):
    text = "id,x,y,remark\n" + ROWS.replace("\n", ",\n").removesuffix("\n") + "average\n"
    assert read(table(text))[0] == [X, Y]


@pytest.mark.parametrize("x", [[1, 2, 3, 6], [10, 20, 30, 40, 100], [1, 1, 2, 4, 8, 16, 32, 64]])
def test_a_sum_by_chance_is_kept_and_noted(table, x):
    values, notes = read(table("x,y\n" + "".join(f"{value},{2 * value}\n" for value in x)))
    assert values[0] == x
    assert "equals the sums" in notes


@pytest.mark.parametrize("label", ["All sites", "all 6 plots", "All data", "Combined", "Overall"])
@pytest.mark.parametrize("pair", [SUMS, MEANS])
def test_a_row_for_all_the_others_is_a_summary(table, label, pair):
    assert read(table(f"{TREES}{label},{pair}\n"))[0] == [X, Y]


def test_all_sites_is_asked_about_if_it_ends_the_table_but_does_not_agree(table):
    with pytest.raises(ObliqError, match="labelled as a summary"):
        read(table(TREES + "All sites,41.0,42.2\n"))
    assert len(read(table(TREES + "All Bran,41.0,42.2\n"))[0][0]) == 7
    assert len(read(table(TREES.replace("Cedar", "All Saints")))[0][0]) == 6


@pytest.mark.parametrize("text", [f"{PLAIN}{SUMS}\n", "x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n5,10.1\n15,30.1\n"])
def test_a_bare_total_under_a_few_rows_is_asked_about(table, text):
    with pytest.raises(ObliqError, match="holds the sums"):
        read(table(text))


def test_a_space_in_a_label_does_not_push_numbers_into_the_remarks(table):
    text = "name x y note\nM31 1.5 2.5\nM33 2.5 3.5 faint\nM51 3.5 5.5 pair\nNGC 253 4.5 6.5\n"
    with pytest.raises(ObliqError, match="line 5 has "):
        read(table(text))
    assert read(table(text.replace("NGC 253", '"NGC 253"')))[0][0] == [1.5, 2.5, 3.5, 4.5]
    with pytest.raises(ObliqError, match="line 2 has "):
        read(table(text + "NGC 300 5.5 7.5\nNGC 55 6.5 8.5\n"))
    assert read(table("x y note\n1.5 2\n2.5 3 faint\n3.5 5 pair\n4.5 6 2\n"))[0][0] == [1.5, 2.5, 3.5, 4.5]


def test_few_rows(table):
    assert read(table("x,y\n1,2\n2,5\n3,5\n4,9\n10,21\n"))[0][0] == [1, 2, 3, 4, 10]
    assert len(read(table(IDS + "Control,39,40\n"))[0][0]) == 7
    centred = "".join(f"{x:.3f},{2 * x:.3f}\n" for x in (-1, 1, -2, 2, 0))
    assert read(table("x,y\n" + centred))[0][0] == [-1, 1, -2, 2, 0]
    assert read(table("Standard,500,520\n" + ROWS, header="none"), "23")[0][0] == [500, *X]


def test_pieces_leave_out_the_same_rows(tmp_path):
    x = np.random.default_rng(1).uniform(1, 9, 300_000).round(2)
    labels = ["S"] * len(x) + ["Total"]
    pl.DataFrame({"id": labels, "x": [*x, x.sum()], "y": [*x, x.sum()]}).write_parquet(tmp_path / "a.parquet")
    batches = [batch for piece in open_table(tmp_path).pieces(2) for batch in Share(piece).batches("x")]
    np.testing.assert_array_equal(np.concatenate([batch.values[0] for batch in batches]), x)


@pytest.mark.parametrize("label", ["Ave", "Overall", "MW", "Ø", "SD", "Keskiarvo", ""])
def test_one_sign_removes_nothing(table, label):
    assert read(table(IDS + f"{label},1,2\n"))[0][0] == [*X, 1]


def test_padding_and_blank_lines_far_down(table):
    rows = "1,2\n" * 3000
    text = "x,y\n" + rows + "3,4" + "," * 16_000 + "\n" * 600_000 + rows
    assert read(table(text))[0][0] == [1] * 3000 + [3] + [1] * 3000
    with pytest.raises(ObliqError, match=r"line 3002 is wider.*'9'"):
        read(table(text.replace(",\n", ",9\n")))


def test_a_category_far_down(table):
    rows = "".join(f"{grade},{i},{i % 7}\n" for grade in ("dry", "average", "wet") for i in range(1500))
    assert len(read(table("id,x,y\n" + rows))[0][0]) == 4500


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("well,450,620", ["450", "620"]),
        ("sample,0.5,1.0", ["0.5", "1.0"]),
        (",Absorbance,Absorbance\nwell,450,620", ["450", "620"]),
        ("id,Above ground biomass,Below ground biomass", ["Above ground biomass", "Below ground biomass"]),
        ("Nr,LOD,LOQ", ["LOD", "LOQ"]),
        ("id,Na,Nd", ["Na", "Nd"]),
        ("Run 7,Lab A,May\nid,Na,Nd", ["Na", "Nd"]),
        ("Probe-Nr,<2um,>10um", ["<2um", ">10um"]),
        ("site,<5,>10", ["<5", ">10"]),
        ("Ort,Jan 2023,Feb 2023", ["Jan 2023", "Feb 2023"]),
        ("Ort,08:00,12:00", ["08:00", "12:00"]),
        ("id,x,y\nname,furlongs,stones", "xy"),
        ("id,x,y\n,furlongs,stones", "xy"),
        ("Run 7,Lab A,May\nno,N,K", "NK"),
        ("Granite,Lab A,May\nno,Rb/Sr,87Sr/86Sr", ["Rb/Sr", "87Sr/86Sr"]),
    ],
)
def test_headers(table, header, names):
    assert read(table(f"{header}\n{ROWS}"), names)[0] == [X, Y]


@pytest.mark.parametrize(
    ("header", "names", "note"),
    [
        ("x,y\nfurlongs,stones", "xy", "also headed 'furlongs'"),
        ("x,y\nfurlongs,furlongs", "xy", "Took line 2, 'furlongs, furlongs', for units"),
    ],
)
def test_doubtful_rows_at_the_top_are_noted(table, header, names, note):
    values, notes = read(table(f"{header}\n{BARE}"), names)
    assert values == [X, Y]
    assert note in notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TREES + f"Mean,{MEANS}\nLarch,1,2\n", "line 9, 'Larch', stands under the summary in line 8"),
        (IDS + "Total,1,2\n", "line 8, 'Total', is labelled as a summary.*rows=':7.*keep_all"),
        (IDS + "Group mean,1,2\nSD,1,1\n", "line 8, 'Group mean'"),
        (IDS + f"Mean,{MEANS}\nQC,1,2\n", "line 9, 'QC'"),
        ("Kavität,450,620\n" + ROWS, "line 1.*header or a point"),
        ("Blank,0.1,0.2\n1,2,3\n2,3,4\n3,4,6\n", "line 1.*header or a point"),
        ("id,x,y\nS1,1,2\nS2,2,3\n\nx,y\n" + BARE, "line 1.*several tables"),
        ("x,y,\n1,2,\n3,1,050,\n4,5,\n", "line 3 is wider"),
        ("x,y,remark\n1,2,\n3,1,050,\n4,5,ok\n", "line 3 is wider"),
        ("x,y,\n" + "1,2,\n" * 3000 + "3,1,050,\n" + "4,5,\n" * 300, "line 3002 is wider"),
        ("id,x,y\n" + "S,1,2\n" * 3000 + "S,1,2,,,9\n" + "S,1,2\n" * 300, "line 3002 is wider"),
        ("x\ty\tz\n1.234\t2\t0,5\n2.345\t3\t1,5\n", "line 2, column 'x': '1.234' can be read two ways"),
        ('x,y,z\n1.234,2,"0,5"\n2.345,3,"1,5"\n', "two ways"),
        ("x\ty\n850\t2\n920\t3\n1.234\t4\n", "line 4, column 'x': '1.234' can be read two ways"),
        ("x,y\n850,2\n920,3\n1.234,4\n", "two ways"),
        ("x\ty\n" + "850\t2\n" * 3000 + "1.234\t4\n" + "850\t2\n" * 300, "line 3002.*two ways"),
        ("x,y\nOVER,OVER\n" + BARE, "line 2, column 'x': 'OVER'"),
        ("x,y\nError,overflow\n" + BARE, "line 2, column 'x': 'Error'"),
        ("x,y\n<5 mg/L,<2 mg/L\n" + BARE, "line 2, column 'x'.*drop_censored"),
        ("450,620\n" + BARE, "line 1, '450, 620'.*header or a point"),
        ("x y z\n1.5 2 3\n4 6\n7 8 9.25\n", "line 3 has fewer cells"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "line 3 has fewer cells"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_refusals(table, text, message):
    with pytest.raises(ObliqError, match=message):
        read(table(text))


@pytest.mark.parametrize("top", ["OVER,OVER\n", "1,2\nbad,worse\n", "OVER,3\n"])
def test_a_bad_row_is_no_header(table, top):
    with pytest.raises(ObliqError, match="is not a number"):
        read(table(top + BARE), "12")


@pytest.mark.parametrize("text", ["x,y\n1.234,2\n2,3\n3.456,4\n", "x\ty\tz\n1.234\t2\t0.5\n850\t3\t1\n"])
def test_three_decimals_are_decimals(table, text):
    assert read(table(text))[0][0][0] == 1.234


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id     x     y    z\nS1   1.5    20    7\nS2          30    8\n     3.5    40\n", "xy"),
        ("x     y     z\n1.5   20    7\n      30    8\n3.5   40\n", "xy"),
        ("id       x mg/L   y mg/L\nSite 1      1.5       20\nSite 2                30\nSite 3      3.5       40\n",
         ["x mg/L", "y mg/L"]),
        ("     x   y\n0  1.5  20\n1  NaN  30\n2  3.5  40\n", "xy"),
        ("x y remark\n1.5 20\nNA 30 lost\n3.5 40\nMean 30\n", "xy"),
    ],
)  # fmt: skip
def test_cells_between_spaces_keep_their_columns(table, text, names):
    np.testing.assert_array_equal(read(table(text), names)[0], [[1.5, np.nan, 3.5], [20, 30, 40]])


@pytest.mark.parametrize(
    ("footer", "n", "note"),
    [
        (
            f"Mean,{MEANS}\nSD,{SDS}\n",
            8,
            "keeps 2 rows that would otherwise be left out as a summary: line 8 ('Mean'),",
        ),
        ("Total,1,2\n", 7, "line 8, 'Total', is labelled as a summary"),
        ("S7,999,70\n", 7, ""),
    ],
)
def test_keep_all_names_the_summaries_that_it_keeps(table, footer, n, note):
    (x, _), notes = read(table(IDS + footer, keep_all=True))
    assert (len(x), note in notes, bool(notes)) == (n, True, bool(note))
