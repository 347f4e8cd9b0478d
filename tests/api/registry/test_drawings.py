import re
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import pytest

from tests.api.calls import noisy_rows, refused, store, train, train_tennis
from tests.engine.samples import fit, from_rows
from whytree.engine.export.svg import tree_svg

AWKWARD = ["<script>x</script>", 'a"];b\\', "&amp; \\N", "bell\x07\ufffe", "up\u202eside"]
AS_SHOWN = ["<script>x</script>", 'a"];b\\', "&amp; \\N", '"bell\\u0007\\ufffe"', "up\\u202eside"]


def drawing(client, format="svg", model="m", **params):
    answer = client.get(f"/models/{model}/versions/latest/tree", params={"format": format, **params})
    assert answer.status_code == 200, answer.text
    return answer


def nodes_of(svg):
    return {int(each.get("data-node")): each for each in ElementTree.fromstring(svg).findall("*[@data-node]")}


def texts(element):
    return [each.text for each in element.findall(".//{*}text")]


def box(node):
    left, top = map(int, re.findall(r"-?\d+", node.get("transform")))
    return left, top, left + int(node[1].get("width")), top + int(node[1].get("height"))


def train_awkward(client):
    train(client, dataset=store(client, [{"x": each, "y": each} for each in AWKWARD]), algorithm="id3")


def test_a_node_shows_its_condition_answer_rows_and_class_shares(client):
    train_tennis(client)
    answer = drawing(client, model="tennis")
    assert answer.headers["Content-Type"].startswith("image/svg+xml")
    nodes = nodes_of(answer.content)
    assert texts(nodes[0]) == ["All rows", "14 rows, 64.3% Yes"]
    assert texts(nodes[1]) == ["Outlook = Overcast", "R1: Yes", "4 rows, 100%"]
    whole, no, yes = (float(each.get("width")) for each in nodes[0].findall("{*}rect")[1:])
    assert (no / whole, yes / whole) == pytest.approx((5 / 14, 9 / 14), abs=1e-3)
    widths = [
        float(each.get("stroke-width"))
        for each in ElementTree.fromstring(answer.content).findall(".//{*}path")
    ]
    assert widths[4] < widths[0] < widths[1] == widths[2]


def test_any_tree_of_an_ensemble_is_drawn_with_no_box_on_another_or_outside(client):
    dataset = store(client, noisy_rows(200, seed=0))
    train(client, dataset=dataset, algorithm="gradient_boosting", params={"n_trees": 3, "min_leaf": 2})
    listed, svg = drawing(client, "json", tree=2).json()["nodes"], drawing(client, tree=2).content
    nodes, picture = nodes_of(svg), ElementTree.fromstring(svg)
    assert "tree 2 of 0 to 2" in picture[0].text
    for node in listed[1:]:
        assert nodes[node["id"]][0].text.startswith(node["condition"]["text"])
    boxes = [box(node) for node in nodes.values()]
    assert all(a[2] < b[0] or a[3] < b[1] for a, b in combinations(boxes, 2))
    width, height = int(picture.get("width")), int(picture.get("height"))
    assert all(top > 0 and right < width and bottom < height for _, top, right, bottom in boxes)
    assert refused(client.get("/models/m/versions/1/tree?format=svg&tree=3"))["code"] == "unknown_tree"


def test_a_tree_deeper_than_the_call_stack_is_drawn():
    model = fit(from_rows("x y", [(x, "ab"[x % 2]) for x in range(1200)]), "cart")
    assert model.size()["depth"] > 1000
    assert len(nodes_of("".join(tree_svg(model, "deep")))) == model.tree.n_nodes


def test_text_stays_text_in_a_picture_without_style_or_script(client):
    train_awkward(client)
    picture = ElementTree.fromstring(drawing(client).content)
    assert {f"x = {each}" for each in AS_SHOWN} <= set(texts(picture))
    assert {each.tag.split("}")[1] for each in picture.iter()} == {
        "svg",
        "title",
        "g",
        "rect",
        "path",
        "text",
    }
    assert not any("style" in each.attrib for each in picture.iter())


def test_dot_has_a_labelled_edge_to_each_node(client):
    train_tennis(client)
    edges = re.findall(r'(\d+) -> (\d+) \[label="(.*?)"', drawing(client, "dot", "tennis").text)
    listed = drawing(client, "json", "tennis").json()["nodes"][1:]
    assert edges == [(str(node["parent"]), str(node["id"]), node["condition"]["text"]) for node in listed]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_text_as_it_is(client):
    train_awkward(client)
    drawn = subprocess.run(
        ["dot", "-Tsvg"], input=drawing(client, "dot").content, capture_output=True, check=True
    )
    shown = {text.replace("\xa0", " ") for text in texts(ElementTree.fromstring(drawn.stdout))}
    assert {f"x = {each}" for each in AS_SHOWN} <= shown
