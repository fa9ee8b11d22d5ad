"""Skills: each with the interval of its success rate, and its actions with an arc from each prerequisite."""

from graphmem.display.canvas import Canvas, fitted
from graphmem.experience.results import Skill
from graphmem.experience.tally import MIN_SKILL_SUCCESS_RATE

_MAX_SKILLS = 6
_BAR_LEFT, _BAR_WIDTH = 560, 200  # of the bar from 0 to 1


def picture(skills: list[Skill]) -> str:
    canvas, y = Canvas(), 20
    for share in (0, MIN_SKILL_SUCCESS_RATE, 1):
        canvas.text(f"{share:.0%}", _BAR_LEFT + _BAR_WIDTH * share, 12, "faint", "middle")
    for skill in skills[:_MAX_SKILLS]:
        y += 14
        when = f"For {', '.join(skill.conditions)}" if skill.conditions else "For any task"
        canvas.text(fitted(when, 280), 12, y, "bold")
        style = "faint" if skill.state == "active" else "bad"
        canvas.text(f"{skill.state}, {skill.expected} expected, {skill.uses:,} uses", _BAR_LEFT - 16, y, style, "end")
        low, high = (_BAR_LEFT + _BAR_WIDTH * share for share in skill.interval)
        scale = f"M{_BAR_LEFT},{y} h{_BAR_WIDTH} M{_BAR_LEFT + MIN_SKILL_SUCCESS_RATE * _BAR_WIDTH},{y - 7} v14"
        canvas.add("path", d=scale, class_="grid")
        canvas.add("path", d=f"M{low:.1f},{y} H{high:.1f}", class_="cause", stroke_width=5)
        canvas.add("circle", cx=_BAR_LEFT + _BAR_WIDTH * skill.value, cy=y, r=5, class_="box")
        heights = [y + 22 + 20 * row for row in range(len(skill.actions))]
        for first, then in skill.prerequisites:
            start = skill.actions.index(first)
            top, bottom = heights[start], heights[skill.actions.index(then, start + 1)]
            bend = max(52 - (bottom - top) * 0.55, 0)
            canvas.add("path", d=f"M58,{top} C{bend:.0f},{top} {bend:.0f},{bottom} 52,{bottom}", class_="cause")
            canvas.add("path", d=f"M57,{bottom} l-6,-3 v6z", class_="tip")
        for action, height in zip(skill.actions, heights, strict=True):
            canvas.add("circle", cx=60, cy=height, r=3, class_="tip")
            canvas.text(fitted(action, 460), 70, height)
        canvas.text(skill.id, _BAR_LEFT + _BAR_WIDTH, y + 22, "faint", "end")
        y = max(heights, default=y) + 20
    note = "An arc leads from an action to one that needs it. "
    note += "A bar is the 95% interval of its count, and a dot the rate to expect."
    left_out = f" {_MAX_SKILLS} of {len(skills)} are drawn." if len(skills) > _MAX_SKILLS else ""
    return canvas.svg(790, y, "Skills", note + left_out)
