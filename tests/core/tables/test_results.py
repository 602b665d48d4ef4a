import re
import shutil
import subprocess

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


def wide_sheets():
    names = ["best official (uogTrCSLVPC)", "lambdamart", "WWW_MAXIMUM_RUN_2015_final_version"]
    measures = ["P@5", "nDCG@10", "MRR", "Coverage@10", "Success@100", "Popularity@10"]
    means = {m + end: v for m in measures for end, v in (("", 0.5), (" 95%", (0.25, 0.75)))}
    marked = dict.fromkeys(measures, Marked(0.5, True, "↓"))
    return [
        ResultSheet("", [{"system": name} | means for name in names]),
        ResultSheet("", [{"system": name} | marked for name in names], legend="A note. " * 30),
        ResultSheet("", [{"group": "crowd", "meaning": "Others' ratings of it. " * 9, "Δ": -0.5}]),
        ResultSheet("", [{"measure": "RR", "system": name} | means for name in names]),
    ]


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
    latex = wide_sheets()[0].to_latex()
    assert latex.count("lambdamart") == latex.count(r"\toprule") > 1
    assert latex.count("0.5000 & {[}0.2500, 0.7500{]}") == 18
    assert wide_sheets()[0].to_latex(width_pt=2000).count(r"\toprule") == 1


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize(("width", "font"), [(345, 10), (241, 9)])
def test_latex_fits_the_line_at_seven_points_or_more(tmp_path, width, font):
    """The text of `article`, and ACM's column."""
    body = "\n\n".join(
        rf"\begin{{center}}{sheet.to_latex()}\end{{center}}" for sheet in wide_sheets()
    )
    (tmp_path / "t.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        rf"\setlength\textwidth{{{width}pt}}\let\shrink\resizebox"
        r"\renewcommand\resizebox[3]{\sbox0{#3}\typeout{natural \the\wd0}\shrink{#1}{#2}{#3}}"
        rf"\begin{{document}}\fontsize{{{font}}}{{12}}\selectfont {body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "t.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    widths = list(map(float, re.findall(r"natural ([\d.]+)pt", log)))
    assert r"Overfull \hbox" not in log
    assert len(widths) == 4
    assert font * width / max(widths) >= 7
