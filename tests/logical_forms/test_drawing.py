"""Text and SVG drawings of a parse."""

from xml.etree import ElementTree


def test_the_text_drawing_puts_each_node_over_its_words(quick_fit):
    parser = quick_fit(
        [("wake me at 九点", "[ALARM wake me [TIME at 九点 ] ]")], optim={"min_steps": 20}
    )
    assert parser.parse("wake me at 九点").draw().splitlines() == [
        "┌ALARM─────────┐",
        "│    │  ┌TIME──┐",
        "wake me at 九 点",
    ]


def test_markup_stays_text_in_the_svg(quick_fit):
    parser = quick_fit(
        [("say hi", "say('hi')"), ("say a b c d e f g", "say('a b c d e f g')")],
        optim={"min_steps": 20},
    )
    svg = ElementTree.fromstring(parser.parse("say x<script>&\x07b").svg())
    assert {node.tag.partition("}")[2] for node in svg.iter()} == {
        "svg",
        "title",
        "rect",
        "text",
        "path",
    }
    assert "<" in [node.text for node in svg.iter()]


def test_right_to_left_words_are_drawn_from_the_right(quick_fit):
    svg = ElementTree.fromstring(quick_fit([("رود بزرگ", "river()")]).parse("رود بزرگ").svg())
    x = {node.text: float(node.get("x")) for node in svg.iter() if node.tag.endswith("text")}
    assert x["رود"] > x["بزرگ"]
