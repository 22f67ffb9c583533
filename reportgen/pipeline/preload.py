"""What every worker of a run will need, imported while the driver reads and scores and the cores are idle."""

import lime.lime_base  # noqa: F401

import reportgen.pipeline.tasks
import reportgen.render.documents  # noqa: F401
