import pytest

from ltr.core.tables.results import Marked, ResultSheet

SHEET = ResultSheet(
    "Title",
    [
        {"system": "=a_b|50%", "P@5": 0.5, "95%": (0.25, 0.75), "n": 3},
        {"system": "<b>", "P@5": float("nan")},
    ],
    formats={"95%": ".2f"},
)


def test_text_is_aligned_and_leaves_the_unknown_blank():
    assert SHEET.to_text().splitlines() == [
        "Title",
        "system       P@5           95%  n",
        "--------  ------  ------------  -",
        "=a_b|50%  0.5000  [0.25, 0.75]  3",
        "<b>",
    ]


def test_names_stay_text_in_every_format():
    assert SHEET.to_csv().splitlines()[:2] == [
        "system,P@5,95% low,95% high,n",
        "'=a_b|50%,0.5,0.25,0.75,3",
    ]
    assert r"=a\_b\textbar{}50\% & 0.5000 & {[}0.25, 0.75{]} & 3 \\" in SHEET.to_latex()
    assert "&lt;b&gt;" in SHEET.to_html()
    assert r"| =a_b\|50% |" in SHEET.to_markdown()
    assert r"| \<b\> " in SHEET.to_markdown()


def test_latex_spells_symbols_and_breaks_ligatures():
    table = ResultSheet("", [{"Δ": "λ-mart---β≤Ω !`cafe\u0301"}]).to_latex()
    assert r"$\Delta$ \\" in table
    assert r"$\lambda$-mart-{}-{}-$\beta$$\leq$$\Omega$ !\textasciigrave{}café \\" in table


MARKED = ResultSheet(
    "",
    [{"system": "a", "RR": Marked(0.5, bold=True, mark="↑")}, {"system": "b", "RR": Marked(0.25)}],
    legend="Bold is best.",
)


def test_bold_and_marks_are_in_every_format():
    assert MARKED.to_text().splitlines()[2:4] == ["a       *0.5000↑", "b        0.2500"]
    assert "**0.5000**↑" in MARKED.to_markdown()
    assert "<b>0.5000</b><sup>↑</sup>" in MARKED.to_html()
    assert r"\textbf{0.5000}\rlap{\textsuperscript{$\uparrow$}}" in MARKED.to_latex()
    assert MARKED.to_csv() == "system,RR,RR bold,RR mark\na,0.5,True,↑\nb,0.25,False,\n"
    assert all(MARKED.legend in MARKED.render(kind) for kind in ("txt", "md", "html", "tex"))


def test_a_notebook_gets_a_short_table_and_a_whole_frame():
    sheet = ResultSheet("Squares", [{"n": n, "square": n * n} for n in range(1000)])
    assert repr(sheet) == "<ResultSheet 'Squares': 1,000 rows × 2 columns>"
    assert sheet._repr_html_().count("<tr>") == 61
    assert sheet.frame["square"].sum() == 999 * 1000 * 1999 // 6
    assert SHEET.frame.loc[0, "95% high"] == 0.75


@pytest.mark.parametrize("kind", ["txt", "md", "html", "csv", "tex"])
def test_a_table_may_be_empty(kind):
    assert ResultSheet("", []).render(kind).strip() == ""


def test_a_heading_stands_over_its_columns_and_keeps_them_together():
    headings = {f"{city} {m}": city for city in ("a&b", "new york city") for m in ("R", "P")}
    sheet = ResultSheet("", [{"system": "x"} | dict.fromkeys(headings, 0.5)], headings=headings)
    assert sheet.to_text().splitlines()[:3] == [
        "             a&b        new york city",
        "        --------------  --------------",
        "system       R       P       R       P",
    ]
    assert r"& \multicolumn{2}{c}{a\&b} & \multicolumn{2}{c}{new york city}" in sheet.to_latex()
    assert r"\cmidrule(r){2-3} \cmidrule(r){4-5}" in sheet.to_latex()
    narrow = sheet.to_latex(width_pt=120)
    assert narrow.count(r"\toprule") == narrow.count("system & R & P") == 2
    assert ">a&amp;b</th>" in sheet.to_html()
    assert "new york city P" in sheet.to_markdown()
    assert sheet.to_csv().startswith("system,a&b R,")


def test_a_wide_table_is_split_and_loses_no_cell():
    means = {f"P@{k}{end}": v for k in range(6) for end, v in (("", 0.5), (" 95%", (0.25, 0.75)))}
    sheet = ResultSheet("", [{"system": name} | means for name in ("lambdamart", "linear", "pitt")])
    latex = sheet.to_latex()
    assert latex.count("lambdamart") == latex.count(r"\toprule") > 1
    assert latex.count("0.5000 & {[}0.2500, 0.7500{]}") == 18
    assert sheet.to_latex(width_pt=2000).count(r"\toprule") == 1
    blocks = sheet.blocks(ems=35)
    assert [block.columns[0] for block in blocks] == ["system"] * 3
    assert [name for block in blocks for name in block.columns[1:]] == [*means]


def test_a_later_block_leaves_out_the_rows_that_are_blank_in_it():
    wide = dict.fromkeys("abcdef", 0.5)
    rows = [{"name": "full"} | wide | {"remark": "W" * 15}, {"name": "plain"} | wide]
    first, last = ResultSheet("", rows).to_latex().split(r"\addlinespace")
    assert ("plain" in first, "full" in last, "plain" in last) == (True, True, False)


@pytest.mark.parametrize("rows", [51, 52, 102, 103, 1000])
def test_a_tall_table_is_cut_evenly_and_keeps_its_rows_in_order(rows):
    """A page holds 51 rows, under the header and between the rules."""
    latex = ResultSheet("", [{"n": n} for n in range(rows)]).to_latex()
    parts = [part.split(r"\bottomrule")[0].split()[::2] for part in latex.split(r"\midrule")[1:]]
    assert [int(n) for part in parts for n in part] == [*range(rows)]
    assert len(parts) == -(-rows // 51)
    assert max(map(len, parts)) - min(map(len, parts)) <= 1
