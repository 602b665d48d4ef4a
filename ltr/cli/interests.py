"""`ltr interests`: people's interests as shares of the 13 DMOZ classes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ltr.cli.common import Data, Json, Seed, print_json, print_sheets
from ltr.core.errors import InputError
from ltr.core.files import check_not_input

if TYPE_CHECKING:
    from ltr.preferences.dmoz.grid import InterestGrid
    from ltr.preferences.dmoz.people import Interests


def interests(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[LIKES]",
            help="A table (user_id, title), a list of titles, Facebook's export, or a dataset.",
        ),
    ] = None,
    like: Annotated[
        list[str] | None,
        typer.Option("--like", help="A liked title, in place of LIKES; repeat it."),
    ] = None,
    user: Annotated[str | None, typer.Option(help="Show this person only.")] = None,
    stated: Annotated[
        Path | None,
        typer.Option(help="People's own ratings of the 13 classes: score every setting on them."),
    ] = None,
    corpus: Annotated[
        str | None,
        typer.Option(help="dmoz-pages (the default, if fetched), bundled, or a file of pages."),
    ] = None,
    retrieval: Annotated[
        str | None, typer.Option(help="dense (the default), bm25, dph or lm.")
    ] = None,
    documents: Annotated[int | None, typer.Option(help="Top documents to average; 10.")] = None,
    classifier: Annotated[
        str | None,
        typer.Option(help="calibrated (the default), naive-bayes, random-forest or decision-tree."),
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="The paper's choice: lm, 40 documents, decision-tree.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Also save a table: .csv, .tsv, .jsonl or .parquet.")
    ] = None,
    data: Data = None,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Infer people's interests, as shares of the 13 DMOZ classes, from what they like."""
    from ltr.core.tables.files import table_format, write_table
    from ltr.data.loading import files_of, load_if_dataset
    from ltr.preferences.dmoz.people import infer_interests
    from ltr.preferences.dmoz.settings import PAPER, InterestSettings

    if (source is None) == (not like):
        raise InputError("give either a file of likes or a dataset, or else --like TITLE")
    likes = load_if_dataset(source, data) if source else like or []
    if out:
        table_format(out)
        check_not_input(out, [*files_of(likes), stated, corpus])
    settings = InterestSettings(**PAPER if paper else {}).but(
        corpus=corpus, retrieval=retrieval, documents=documents, classifier=classifier, seed=seed
    )
    result: Interests | InterestGrid
    if stated is None:
        result = infer_interests(likes, settings, user=user, data_dir=data)
    elif user or retrieval or documents or classifier:
        raise InputError(
            "--stated tries every setting on everyone in its file; "
            "drop --user, --retrieval, --documents and --classifier"
        )
    else:
        from ltr.preferences.dmoz.grid import interest_grid

        result = interest_grid(likes, stated, settings, data_dir=data)
    if out:
        write_table(out, result.to_frame())
    if as_json:
        print_json(result.to_dict())
    else:
        print_sheets(result.sheet())
