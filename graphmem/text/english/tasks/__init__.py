"""Tasks: what a speaker has to do, by when, and that it was later done, dropped or put off.

An open task is a fact of `to_do`. Doing it ends that and is an event of `completed`; dropping it only ends it.
"""
