from reportgen.cli.main import launch

launch()
