"""What the shared templates need of a Jinja environment."""

from jinja2 import ChoiceLoader, Environment, PackageLoader

from whytree.display import charts, scores, wording

_FILTERS = (wording.answer, wording.as_json, wording.figure, wording.percent, wording.rule_text, wording.when)


def equipped(environment: Environment) -> Environment:
    environment.loader = ChoiceLoader([*filter(None, [environment.loader]), PackageLoader("whytree.display")])
    environment.globals |= {"charts": charts, "scores": scores}
    environment.filters |= {each.__name__: each for each in _FILTERS}
    return environment
