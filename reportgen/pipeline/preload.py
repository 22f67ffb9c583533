"""What nearly every worker of a run will need, imported while the driver reads and scores and the cores are idle."""

import lime.lime_base  # noqa: F401
