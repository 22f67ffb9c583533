"""Charts, each drawn once as a list of marks and written as SVG for the screen and as PDF operators for print."""
