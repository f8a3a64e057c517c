import os
from dataclasses import asdict
from typing import Annotated

import typer

from steerdex import Evaluation, Index
from steerdex.cli import options, terminal
from steerdex.cli.summaries import show_skipped, skipped_json


def run(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="Has one subfolder per class.")],
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="auto, signature, kl or moments. Repeatable. Otherwise auto."
        ),
    ] = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw precision and recall per class.")
    ] = None,
    queries: Annotated[
        int, typer.Option(metavar="N", help="At most this many pictures query.")
    ] = 2000,
    ignore_color: options.IgnoreColorOption = False,
    preset: options.PresetOption = "default",
    levels: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="Use this many levels. Repeatable.", rich_help_panel=options.PAPERS
        ),
    ] = None,
    k: options.KOption = None,
    sparsity: Annotated[
        bool,
        typer.Option(
            "--sparsity",
            help="Sweep the fraction of neighborhoods kept. --plot draws it too.",
            rich_help_panel=options.PAPERS,
        ),
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure retrieval on labelled pictures, in a temporary index.

    Example: idx eval ./textures --method auto --method kl --plot curves.png
    """
    if plot and not os.path.isdir(os.path.dirname(plot) or "."):
        raise typer.BadParameter(f"the folder of {plot} does not exist.", param_hint="--plot")
    with terminal.progress_bar("picture") as progress:
        evaluation = Index.evaluate(
            folder,
            [name for given in method or ["auto"] for name in given.split(",")],
            preset=preset,
            levels=levels or (),
            k=k,
            ignore_color=ignore_color,
            queries=queries,
            sparsity=sparsity,
            progress=progress,
        )
    if as_json:
        terminal.json_line({**asdict(evaluation), "skipped": skipped_json(evaluation.skipped)})
    else:
        _show(evaluation)
    if plot:
        evaluation.plot(plot)


def _show(evaluation: Evaluation) -> None:
    show_skipped(evaluation.skipped)
    scores = evaluation.scores
    per_class = [
        (
            name,
            str(own.pictures),
            *(
                f"{it:.1f}"
                for s in scores
                for it in (s.classes[name].retrieval_rate, s.classes[name].mean_average_precision)
            ),
        )
        for name, own in scores[0].classes.items()
    ]
    header = ("class", "pictures", *(it for s in scores for it in (f"{s.method} rate", "mAP")))
    terminal.table(per_class, header, right=range(1, len(header)))
    if evaluation.sparsity:
        terminal.line()
        points = [
            (
                f"1/{1 / it.fraction:.0f}",
                f"{it.retrieval_rate:.1f}",
                f"{it.divergences[0]:.2f}",
                f"{1000 * it.seconds_per_pair:.3f}",
            )
            for it in evaluation.sparsity
        ]
        terminal.table(
            points, ("fraction", "rate", "nearest divergence", "ms/pair"), right=range(4)
        )
    terminal.line()
    for it in scores:
        terminal.line(
            f"{it.method}: retrieval rate {it.retrieval_rate:.2f}, mAP {it.mean_average_precision:.2f}, "
            f"first hit {it.first_hit:.2f}, {1000 * it.seconds_per_query:.1f} ms per query",
            "bold",
        )
    counts = (
        terminal.count(evaluation.pictures, "picture"),
        terminal.count(evaluation.classes, "class"),
    )
    terminal.message(f"{' in '.join(counts)}; {evaluation.queries:,} of them queried.")
