"""Every table compiles in ACM's own class, within the column and the page, and loses no row."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import ltr
from benchmarks.generated_logs import generate_log
from ltr.core.tables.results import Marked, ResultSheet

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")

ACM, ARTICLE = r"\documentclass[sigconf]{acmart}", r"\documentclass{article}"
NAMES = ["best official (uogTrCSLVPC)", "lambdamart", "WWW_MAXIMUM_RUN_2015_final_version"]
MEASURES = ["P@5", "nDCG@10", "MRR", "Coverage@10", "Success@100", "Popularity@10"]
MEANS = {m + end: v for m in MEASURES for end, v in (("", 0.5), (" 95%", (0.25, 0.75)))}
MARKED = dict.fromkeys(MEASURES, Marked(0.5, True, "↓"))
LEGEND = "A note on the test. " * 15
TALL = ResultSheet("", [{"feature": f"row_{n}_end"} | MEANS for n in range(70)], legend=LEGEND)
HARD = [
    ResultSheet("", [{"system": name} | MEANS for name in NAMES]),
    ResultSheet("", [{"system": name} | MARKED for name in NAMES], legend=LEGEND),
    ResultSheet("", [{"measure": "RR", "system": name} | MEANS for name in NAMES]),
    ResultSheet("", [{"group": "crowd", "meaning": "Others' ratings of it. " * 9, "Δ": -0.5}] * 20),
    TALL,  # last, as acmart balances the last page
]


def floating(latex, environment="table"):
    caption = r"\caption{" + "A caption of two lines. " * 4 + "}"
    return rf"\begin{{{environment}}}\centering{caption}" + f"\n{latex}" + rf"\end{{{environment}}}"


def compiled(folder, kind, bodies):
    """Gives the PDF's words, as `pdftohtml` finds them, each with its size in points."""
    (folder / "paper.tex").write_text(
        rf"{kind}\usepackage{{booktabs,graphicx}}\title{{Tables}}\begin{{document}}\maketitle "
        + "\n\\clearpage\n".join(bodies)
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    text = log.stdout.decode(errors="replace")
    if "acmart.cls' not found" in text:
        pytest.skip("needs acmart")
    assert not log.returncode, text[-2000:]
    assert not re.findall(r"(?:Overfull|Float too large).*", text)
    if not shutil.which("pdftohtml"):
        pytest.skip("it compiles, but reading the pages needs pdftohtml")
    command = ["pdftohtml", "-xml", "-stdout", "-zoom", "3", "paper.pdf"]
    xml = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    sizes = {font: int(size) / 3 for font, size in re.findall(r'spec id="(\d+)" size="(\d+)"', xml)}
    return [(words, sizes[font]) for font, words in re.findall(r'font="(\d+)">(.*)</text>', xml)]


@pytest.fixture
def others(ranking):
    """The tables of the studies that `saved` lacks, and last that of several datasets."""
    study = ltr.open_study(ranking(queries=40), folds=2)
    runs = ltr.run_experiment(study, ["random", "linear"]).runs
    log = ltr.make_dataset("log", impressions=generate_log(searches=400, length=5, venues=20)[0])
    clicks = ltr.run_experiment(log, ["linear"])
    datasets = [replace(ranking(), name=name) for name in ("a&b", "new york")]
    return [
        *ltr.learning_curve(study, ["linear"]).sheets(),
        *ltr.fuse(runs, ["combsum", "rrf"], qrels=study.dataset.qrels).sheets(),
        *(clicks.paper_table(), clicks.position_bias.gains, clicks.position_bias.curve_sheet()),
        ltr.run_experiments(datasets, ["random", "linear"], seeds=2, folds=2).paper_table(),
    ]


def test_every_kind_of_table_and_harder_ones_fit_acmart(saved, others, tmp_path):
    files = sorted((saved.folder / "tables").glob("*.tex"))
    assert {"main", "significance", "ablation-without", "weights"} <= {f.stem for f in files}
    # pdfLaTeX has no font for the Arabic and Japanese in the fixture's names.
    own = [re.sub("[\u0600-\u06ff\u3000-\u9fff]", "x", file.read_text()) for file in files]
    assert others[-1].headings
    wide = [floating(latex, "table*") for latex in (others[-1].to_latex(), TALL.to_latex(506))]
    narrow = [*own, *(sheet.to_latex() for sheet in (*others[:-1], *HARD))]
    words = compiled(tmp_path, ACM, [*wide, *map(floating, narrow)])
    text = " ".join(word for word, _ in words)
    assert text.count("0.7500") == 6 * (3 + 3 + 70 + 70)
    assert all(f"row_{n}_end" in text for n in range(70))
    assert "(continued)" in text
    assert min(size for word, size in words if re.search(r"\d\.\d", word)) >= 6.99


def test_they_fit_article_and_a_tall_one_needs_no_float(tmp_path):
    bodies = [*(floating(sheet.to_latex()) for sheet in HARD), rf"\noindent{TALL.to_latex()}"]
    words = compiled(tmp_path, ARTICLE, bodies)
    assert " ".join(word for word, _ in words).count("0.7500") == 6 * (3 + 3 + 70 + 70)
    assert min(size for word, size in words if re.search(r"\d\.\d", word)) >= 6.99
