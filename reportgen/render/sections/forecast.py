"""How the forecast has moved."""

import numpy as np

from reportgen.render.brief import shown_forecast
from reportgen.render.charts.drawing import Figure
from reportgen.render.charts.histories import forecast_chart
from reportgen.render.report import view
from reportgen.render.story.engine import Story


@view
def forecast(story: Story) -> Figure | None:
    found = shown_forecast(story.found, story.case.forecast, story.case.handling)
    if story.is_normal or found.track is None or not found.cycles_left:
        return None
    if np.isfinite(found.track.low[found.track.cycles >= story.recent.cycles[0]]).sum() < 2:
        return None
    return Figure((forecast_chart(story.page, found.track, story.recent, story.marks),), "")
