"""Run notebooks through papermill, and assemble the report. Users reach all this through `polyprobe run`.

`keeping` decides whether a notebook must run, and `runner` executes it. `sections` reads the executed notebooks, and
`contents` arranges their results as one `Report`. `pages` renders that as HTML, and `summary` as Markdown that is fit
to publish.
"""
