"""The viewer, judged by the pixels that it puts on its canvas."""

import datetime
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from suremed.domain.case import Case, Header, Radiograph
from tests.ui.web.desk import ANYONE, Desk

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("rich_priors")]

GREY, FAINT = 32768, 32768 + 100
"""Two values that are one and the same at 8 bits."""

_READ_CANVAS = """async (canvas) => {
    await new Promise(requestAnimationFrame);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const at = (x, y) => [...data.subarray(4 * (y * canvas.width + x)).subarray(0, 3)];
    const lit = (count, pixel) => [...Array(count).keys()].filter((n) => pixel(n) > 0);
    const [midX, midY] = [canvas.width >> 1, canvas.height >> 1];
    const xs = lit(canvas.width, (x) => data[4 * (midY * canvas.width + x)]);
    const ys = lit(canvas.height, (y) => data[4 * (y * canvas.width + midX)]);
    const sample = (u, v) => at(xs[Math.floor(u * xs.length)], ys[Math.floor(v * ys.length)]);
    return {
        width: xs.length, height: ys.length, left: xs[0],
        corners: [sample(0.1, 0.1), sample(0.9, 0.1), sample(0.1, 0.9), sample(0.9, 0.9)].map(([red]) => red),
        lung: sample(0.31, 0.56),
    };
}"""


def marked(name, year, tagged):
    """Taller than wide, with a white marker at the top left and a faint one at the bottom right."""
    pixels = np.full((900, 600), GREY, np.uint16)
    pixels[:225, :150], pixels[-225:, -150:], pixels[0, 0] = 65535, FAINT, year + len(name)
    header = Header(
        "V1", patient_name="Viewer", study_time=datetime.datetime(year, 1, 2), study_uid=f"1.{year}"
    )
    return Radiograph(name, pixels, tagged, header, spacing=(0.4, 0.5))


@pytest.fixture
def desk(serve, browse):
    server = serve()
    for year in (2030, 2031):
        images = [marked("lateral.png", year, "PA"), marked("front.png", year, "LL")]
        server.workspace.imports.case(ANYONE, Case(images))
    desk = Desk(browse(server))
    desk.open("Viewer")
    expect(desk.page.locator(".pane[data-state=shown]")).to_have_count(2)
    return desk


def seen(desk, *keys):
    for key in keys:
        desk.page.keyboard.press(key)
    return desk.page.locator(".pane canvas").first.evaluate(_READ_CANVAS)


def drag(desk, dx, dy, button="left"):
    box = desk.page.locator(".pane canvas").first.bounding_box()
    x, y = box["x"] + box["width"] - 5, box["y"] + box["height"] / 2
    desk.page.mouse.move(x, y)
    desk.page.mouse.down(button=button)
    desk.page.mouse.move(x + dx, y + dy)
    desk.page.mouse.up(button=button)


def test_keys_and_mouse_change_the_image_but_never_while_typing(desk):
    first = seen(desk)
    assert first["width"] / first["height"] == pytest.approx(2 / 3, abs=0.01)
    assert first["corners"] == [255, 128, 128, 128]
    assert seen(desk, "r")["corners"] == [128, 255, 128, 128]
    assert seen(desk, "l", "l")["corners"] == [128, 128, 255, 128]
    assert seen(desk, "Space", "h")["corners"] == [128, 255, 128, 128]
    expect(desk.page.locator(".pane-changes").first).to_have_text("MIRRORED")
    assert seen(desk, "Space", "i")["corners"][0] == 0
    assert seen(desk, "Space", "-")["height"] == pytest.approx(0.8 * first["height"], abs=2)

    before = seen(desk)
    drag(desk, -40, 0, "right")
    assert seen(desk)["left"] == pytest.approx(before["left"] - 40, abs=1)
    assert seen(desk, "=") == first
    for _ in range(3):
        drag(desk, -500, 0)
    _, plain, _, faint = seen(desk)["corners"]
    assert faint - plain > 40, "a narrow window must bring out what 8 bits would lose"

    assert seen(desk, "Space") == first
    desk.impression.click()
    assert seen(desk, *"ihrl+-12c", "Space", "PageDown") == first
    expect(desk.impression).to_have_value("1. Patchy opacity in the right lung.ihrl+-12c ")


def test_frontal_hangs_first_with_its_heat_map_and_the_prior_hangs_beside_it(desk):
    panes = desk.page.locator(".pane:visible")
    expect(panes.locator(".repair b")).to_have_text(["PA", "Lateral"])
    desk.tab("Model")
    desk.page.locator("[data-do=heat-map]", has_text="Lung Opacity").click()
    red, _, blue = seen(desk)["lung"]
    assert red > blue + 60
    assert seen(desk)["corners"][1] == 128
    expect(panes.locator(".pane-heat")).to_have_text(["Lung Opacity: where the model looked", ""])

    desk.page.keyboard.press("c")
    expect(panes.locator(".pane-date")).to_have_text(["2 Jan 2031", "PRIOR · 2 Jan 2030"])
    seen(desk, "+", "2")
    expect(panes.locator(".pane-window").last).to_have_text(
        panes.locator(".pane-window").first.text_content()
    )
    desk.page.keyboard.press("PageDown")
    expect(panes.locator("figcaption b")).to_have_text(["Lateral", "Lateral"])
    desk.open("Bravo")
    expect(panes).to_have_count(1)
    expect(panes.locator(".pane-heat")).to_have_text("")


def on_film(desk, x, y):
    """The page's coordinates of a place on the fitted frontal, which is 2 wide to 3 high."""
    box = desk.page.locator(".pane canvas").first.bounding_box()
    return box["x"] + box["width"] / 2 + (x - 0.5) * box["height"] * 2 / 3, box["y"] + y * box["height"]


def draw(desk, start, end):
    desk.page.mouse.move(*on_film(desk, *start))
    desk.page.mouse.down()
    desk.page.mouse.move(*on_film(desk, *end))
    desk.page.mouse.up()


def test_sides_follow_a_flip_and_a_click_names_the_patients_side(desk):
    page, right = desk.page, desk.page.locator(".pane-side[data-side=R]").first
    expect(right).to_have_text("R")
    page.mouse.move(*on_film(desk, 0.1, 0.1))
    page.mouse.wheel(0, -120)
    page.mouse.wheel(0, -120)
    before, place = seen(desk), right.bounding_box()["x"]
    assert seen(desk, "h")["corners"][:2] == before["corners"][1::-1], "the same anatomy stays in view"
    assert right.bounding_box()["x"] > place + 300

    seen(desk, "=")
    page.mouse.click(*on_film(desk, 0.2, 0.2))
    page.keyboard.type("nod\n")
    expect(desk.findings).to_have_value(re.compile("Left upper zone nodule"))


def test_the_ruler_measures_millimetres_and_the_dragged_ratio_goes_in_the_report(desk):
    page = desk.page
    seen(desk, "m")
    draw(desk, (0.1, 0.25), (0.6, 0.25))
    expect(page.locator(".pane-ruler").first).to_have_text(re.compile(r"^1(49|50)\.\d mm"))
    seen(desk, "m", "t", "Alt+q")
    expect(page.locator("#alert-refused")).to_contain_text("no cardiothoracic ratio")
    draw(desk, (0.7, 0.62), (0.74, 0.62))
    seen(desk, "Alt+q")
    expect(desk.findings).to_have_value(re.compile("The cardiothoracic ratio is 0.50."))


def test_one_key_puts_the_ruler_into_the_last_finding_and_the_ruler_is_kept(desk):
    page = desk.page
    page.keyboard.type("/rul nod\n")
    expect(desk.findings).to_have_value(re.compile("Right upper lobe nodule"))
    seen(desk, "Escape", "m")
    draw(desk, (0.1, 0.25), (0.15, 0.25))
    page.keyboard.press("Alt+m")
    expect(desk.findings).to_have_value(re.compile(r"1[456] mm right upper lobe nodule"))
    desk.saved()
    desk.reload()
    expect(page.locator(".pane-ruler").first).to_have_text(re.compile(r"^1[456]\.\d mm"))


def test_the_frontal_of_two_views_is_wide_on_a_laptop(desk):
    desk.page.set_viewport_size({"width": 1440, "height": 900})
    box = desk.page.locator(".pane canvas").first.bounding_box()
    assert box["width"] >= 600 and box["height"] >= 720
