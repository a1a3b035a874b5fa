"""`driftmend diff`: two commits compared at every level, with no cluster.

compare.py    finds the two, and runs the rest
side.py       one of them, expanded only as far as is asked
affected.py   how far the change reaches, and so what is asked
leads.py      which owners must be rendered anyway, to find those below them
inputs.py     what a GitSync would build from, to see that it need not be built
known.py      what the files tell of the cluster
charts.py     a chart's objects, with what it generates marked
branches.py   from the two desired states of each owner to a gated plan
remarks.py    the warnings, and what only a cluster could tell
"""
