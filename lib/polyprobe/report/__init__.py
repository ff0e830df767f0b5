"""Run notebooks through papermill, and assemble the report. Reached through `polyprobe run`."""
