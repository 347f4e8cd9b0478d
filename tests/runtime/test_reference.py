import re


def test_the_openapi_file_describes_every_route_and_its_problems(app, client):
    spec = client.get("/openapi.json").json()
    assert spec["openapi"].startswith("3.1")
    for rule in app.url_map.iter_rules():
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            operation = spec["paths"][re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)][method.lower()]
            assert operation["summary"]
            assert any(status.startswith("2") for status in operation["responses"]), rule.rule
            assert operation["responses"]["default"] == {"$ref": "#/components/responses/DEFAULT_ERROR"}
    assert list(spec["components"]["responses"]["DEFAULT_ERROR"]["content"]) == ["application/problem+json"]


def test_every_reference_in_the_openapi_file_leads_somewhere(client):
    answer = client.get("/openapi.json")
    references = set(re.findall(r'"#/components/(\w+)/([^"]+)"', answer.text))
    defined = {(kind, name) for kind, named in answer.json()["components"].items() for name in named}
    assert references
    assert references <= defined


def test_the_page_shows_every_route_and_needs_nothing_from_outside(client):
    page = client.get("/docs")
    assert page.headers["Content-Type"].startswith("text/html")
    for path in client.get("/openapi.json").json()["paths"]:
        assert f"</b> {path}</h3>" in page.text
    assert "How many seconds to wait" in page.text
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]+)"', page.text)}
    assert set(re.findall(r'(?:href|src)="([^"]*)"', page.text)) - anchors == {"openapi.json"}
