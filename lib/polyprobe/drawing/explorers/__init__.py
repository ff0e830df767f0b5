"""The interactive views, for JupyterLab. Each draws the same figure as a plain function of `views`.

`base.Explorer` redraws whenever a control changes, and `plot.Plot` sends the figure to the browser. A subclass makes
its controls and says what to draw for their values: see `tree` for the shortest one.
"""
