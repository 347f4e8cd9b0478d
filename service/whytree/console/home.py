"""The first page: the models, and sample tables to start from."""

from pathlib import Path

from flask import Response, redirect, render_template, request, send_from_directory

from whytree.api.common.routing import current_service
from whytree.console.pages import Pages, may, render
from whytree.operations.datasets import storing
from whytree.operations.registry import history, models, versions

pages = Pages("home")

# By file name: the target, and what the table is.
SAMPLES = {
    "weather": ("Play", "14 days, and whether tennis was played. Small enough to check by hand."),
    "penguins": ("species", "344 penguins of three species, with some measurements missing."),
    "loans": ("outcome", "1,200 made-up loans, repaid or not."),
}


@pages.page("/", "list_models")
def overview() -> str:
    service = current_service()
    page = models.list_models(service, limit=50, cursor=request.args.get("cursor"))
    rows = [
        (model, model["latest"] and versions.get_version(service, model["name"], None))
        for model in page.items
    ]
    recent = storing.list_datasets(service, limit=8, cursor=None).items if may("list_datasets") else []
    return render(
        "home.html",
        rows=rows,
        following=page.next,
        datasets=recent,
        deleted=history.deleted_models(service),
        samples=SAMPLES,
    )


for path in ("/console", "/console/", "/console/models"):
    pages.add_url_rule(path, path.replace("/", "_"), lambda: redirect("/"))


@pages.page("/samples/<name>.csv", "add_dataset")
def sample(name: str) -> Response:
    return send_from_directory(Path(__file__).parent / "samples", f"{name}.csv")


@pages.page("/charts.css")
def chart_styles() -> Response:
    """The report has them too."""
    return Response(render_template("charts.css"), mimetype="text/css")
